// Keeps a fault in one feature's part of closing a job from rolling back the whole closing.
import { messageOf } from '../../../core/kernel/base/errors.js';
import { ADMIN } from '../../../core/kernel/base/ids.js';
import { shorten } from '../../../core/kernel/base/text.js';
import { isTransient, json, type Sql } from '../base/database.js';
import type { JobRow } from './jobs.js';
import { appendLog } from './log.js';
import { notifyAdmins } from '../../notifications/notifications.js';
import { savepoint } from '../base/transactions.js';

export interface ClosingPart<T> {
  /** Completes "could not …". */
  what: string;
  run: (sql: Sql) => Promise<T>;
  /** Lets go of what the job holds, if `run` failed. `done` tells people that it did. */
  fallback?: { run: (sql: Sql) => Promise<void>; done: string };
}

/** Gives undefined if the part failed. None of its writes is then kept, and the job's log and the admins get the cause. */
export async function runClosingPart<T>(sql: Sql, job: JobRow, part: ClosingPart<T>): Promise<T | undefined> {
  const { what, run, fallback } = part;
  const tried = await attempt(sql, run);
  if ('value' in tried) return tried.value;

  const hasFallenBack = fallback && 'value' in (await attempt(sql, fallback.run));
  const fault = `As ${job.id} ended, Longwatch could not ${what} (${shorten(messageOf(tried.error), 300)}).`;
  const message = hasFallenBack ? `${fault} ${fallback.done}` : fault;
  await appendLog(sql, job, { type: 'progress', code: 'closing_failed', message });
  // Notifications may be what is broken.
  await attempt(sql, (inner) => tellAdmins(inner, job, `Jobs of ${job.agent} could not ${what}`, message));
  return undefined;
}

/** An outage or a deadlock is thrown on, so that the whole closing is tried again and nothing is skipped. */
async function attempt<T>(sql: Sql, work: (sql: Sql) => Promise<T>): Promise<{ value: T } | { error: unknown }> {
  try {
    return { value: await savepoint(sql, work) };
  } catch (error) {
    if (isTransient(error)) throw error;
    return { error };
  }
}

/** At most once an hour for each title, since the fault may strike every job. */
async function tellAdmins(sql: Sql, job: JobRow, title: string, message: string): Promise<void> {
  const recent = await sql`
    select from longwatch.notifications
    where user_id in (select id from longwatch.users where role = ${ADMIN}) and task_queue = ${job.taskQueue}
      and kind = 'system' and created_at > now() - interval '1 hour' and title::text = ${json(sql, title)}::text limit 1`;
  if (recent.length > 0) return;
  const body = `${message} Other jobs may be affected too: each has \`closing_failed\` in its log.`;
  await notifyAdmins(sql, job, { title, body });
}
