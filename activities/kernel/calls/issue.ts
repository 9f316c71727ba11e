import type { CallPart } from '../../../core/kernel/turns/transcript.js';
import type { Sql } from '../../../store/kernel/base/database.js';
import { insertCalls, toCallRow, type NewCall } from '../../../store/kernel/calls/calls.js';
import type { JobRow } from '../../../store/kernel/jobs/jobs.js';
import { appendLog } from '../../../store/kernel/jobs/log.js';
import { callEntries } from '../../../store/kernel/turns/replies.js';
import { appendEntry } from '../../../store/kernel/turns/transcript.js';

/** Adds a call that no model made to the transcript and the log. The job must have no call without a result. */
export async function appendCall(sql: Sql, job: JobRow, part: CallPart, call: NewCall, turn: number): Promise<void> {
  const entryId = await appendEntry(sql, job, { v: 1, role: 'assistant', parts: [part] });
  await insertCalls(sql, job, [toCallRow(call, job.id, entryId)]);
  await appendLog(sql, job, ...callEntries([call], turn));
}
