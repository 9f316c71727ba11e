// Keeps a fault in one feature's part of closing a job from rolling back the whole closing.
import { messageOf } from '../../../core/kernel/base/errors.js';
import { shorten } from '../../../core/kernel/base/text.js';
import { isTransient, type Sql } from '../base/database.js';
import type { JobRow } from './jobs.js';
import type { ClosingPart, Lifecycle } from './lifecycle.js';
import { appendLog } from './log.js';
import { savepoint } from '../base/transactions.js';

/** Returns undefined if the part failed. Its writes are then undone, and the cause goes to the job's log and the admins. */
export async function runClosingPart<T>(
  sql: Sql,
  job: JobRow,
  part: ClosingPart<T>,
  lifecycle: Lifecycle[],
): Promise<T | undefined> {
  const { what, run, fallback } = part;
  const tried = await attempt(sql, run);
  if ('value' in tried) return tried.value;

  const hasFallenBack = fallback && 'value' in (await attempt(sql, fallback.run));
  const fault = `As ${job.id} ended, Longwatch could not ${what} (${shorten(messageOf(tried.error), 300)}).`;
  const message = hasFallenBack ? `${fault} ${fallback.done}` : fault;
  await appendLog(sql, job, { type: 'progress', code: 'closing_failed', message });
  // In savepoints too, because the feature that reports the failure may be the broken one.
  const problem = { title: `Jobs of ${job.agent} could not ${what}`, message };
  for (const feature of lifecycle)
    if (feature.closingFailed) await attempt(sql, async (inner) => feature.closingFailed?.(inner, job, problem));
  return undefined;
}

/** Rethrows an outage or a deadlock, so that the whole transaction is retried and no part is skipped. */
async function attempt<T>(sql: Sql, work: (sql: Sql) => Promise<T>): Promise<{ value: T } | { error: unknown }> {
  try {
    return { value: await savepoint(sql, work) };
  } catch (error) {
    if (isTransient(error)) throw error;
    return { error };
  }
}
