import type { ToolContext } from '../../../core/kernel/agents/definitions.js';
import { OutcomeUnknown } from '../../../core/kernel/base/errors.js';
import type { Sql } from '../base/database.js';
import { update } from '../base/update.js';
import { lockJob, type JobRow } from '../jobs/jobs.js';
import { getCall, type CallRow } from './calls.js';

/**
 * For a built-in tool whose effect is a change in Postgres. Call it in a transaction. The change and the call's output commit
 * together, so a call that runs twice or late changes nothing again, and gets the first run's output.
 */
export async function changeOnce(
  sql: Sql,
  { jobId, idempotencyKey }: Pick<ToolContext, 'jobId' | 'idempotencyKey'>,
  change: (job: JobRow, call: CallRow) => Promise<string>,
): Promise<string> {
  const job = await lockJob(sql, jobId);
  const call = await getCall(sql, idempotencyKey);
  if (call.output?.ok) return call.output.text;
  if (!job || call.output || call.result) throw new OutcomeUnknown('the call has had its result');
  const text = await change(job, call);
  await update(sql, 'calls', call, { output: { ok: true, text } });
  return text;
}
