import type { Reference } from '../../../core/maintenance/cases/contracts.js';
import { digest } from '../../../core/kernel/base/ids.js';
import { callsOf } from '../../../core/kernel/turns/transcript.js';
import type { Sql } from '../../../store/kernel/base/database.js';
import type { JobRow } from '../../../store/kernel/jobs/jobs.js';
import { loadTranscript } from '../../../store/kernel/turns/transcript.js';

/** A model cites calls by the provider's ids, so these are mapped to ours. Any other id is kept as it was cited. */
export async function toReferences(sql: Sql, job: JobRow, ids: string[]): Promise<Reference[]> {
  if (ids.length === 0 || !job.head) return [];
  const { messages } = await loadTranscript(sql, job.head, job.summaryId);
  const calls = messages.flatMap((message) => (message.role === 'assistant' ? callsOf(message.parts) : []));
  return ids.map((id) => {
    const call = calls.find(({ providerId, callId }) => id === providerId || id === digest(callId).slice(0, 9));
    return { kind: !call && id.startsWith('job_') ? 'job' : 'call', ref: call?.callId ?? id };
  });
}
