import type { ToolContext } from '../../core/kernel/agents/definitions.js';
import { LongwatchError, OutcomeUnknown } from '../../core/kernel/base/errors.js';
import { isTransient, type Database, type Sql } from '../../store/kernel/base/database.js';
import { transact } from '../../store/kernel/base/transactions.js';
import { update } from '../../store/kernel/base/update.js';
import { getCall } from '../../store/kernel/calls/calls.js';
import { lockJob, type JobRow } from '../../store/kernel/jobs/jobs.js';

/** The change and the call's output commit together, so a call that runs twice or late acts only once. */
export async function runOnce(
  db: Database,
  { jobId, idempotencyKey }: ToolContext,
  change: (sql: Sql, job: JobRow) => Promise<object>,
): Promise<string> {
  try {
    return await transact(db, async (sql) => {
      const job = await lockJob(sql, jobId);
      const call = await getCall(sql, idempotencyKey);
      if (call.output?.ok) return call.output.text;
      if (!job || call.output || call.result) throw new OutcomeUnknown('the call has had its result');
      const text = JSON.stringify(await change(sql, job));
      await update(sql, 'calls', call, { output: { ok: true, text } });
      return text;
    });
  } catch (cause) {
    if (cause instanceof LongwatchError) throw new Error(withCode(cause), { cause });
    // The commit may have succeeded, and the next run then finds its output.
    throw isTransient(cause) ? new OutcomeUnknown('the database was unreachable', { cause }) : cause;
  }
}

/** A model is told the same codes as a person, such as `orientation_conflict`. */
export function withCode({ code, message }: LongwatchError): string {
  return `${code}: ${message}`;
}
