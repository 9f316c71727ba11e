import type { ToolContext } from '../../core/kernel/agents/definitions.js';
import { LongwatchError, OutcomeUnknown } from '../../core/kernel/base/errors.js';
import { isTransient, type Database, type Sql } from '../../store/kernel/base/database.js';
import { transact } from '../../store/kernel/base/transactions.js';
import { changeOnce } from '../../store/kernel/calls/change-once.js';
import type { JobRow } from '../../store/kernel/jobs/jobs.js';

/** Makes a call's change once, and gives its result as JSON. An error gets its code, for the model. */
export async function runOnce(
  db: Database,
  context: ToolContext,
  change: (sql: Sql, job: JobRow) => Promise<object>,
): Promise<string> {
  try {
    return await transact(db, (sql) => changeOnce(sql, context, async (job) => JSON.stringify(await change(sql, job))));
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
