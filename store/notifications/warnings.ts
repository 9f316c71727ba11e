import { shorten, visible } from '../../core/kernel/base/text.js';
import { warningText, type Warning } from '../../core/kernel/base/warnings.js';
import { NOTIFICATION_LIMITS } from '../../core/notifications/notifications.js';
import { json, textColumn, type Database, type Sql } from '../kernel/base/database.js';
import { transact } from '../kernel/base/transactions.js';
import { notifyAdmins } from './notifications.js';

/**
 * Resolves the notifications of earlier, different warnings. Then notifies the admins, unless there is no warning, or
 * they still have the same notification from an earlier start or from another worker.
 */
export async function notifyOfWarnings(
  db: Database,
  origin: { taskQueue: string; agent: string },
  subject: 'skills' | 'MCP tools',
  warnings: Warning[],
): Promise<void> {
  const title = `Some ${subject} of ${origin.agent} did not load as they are`;
  const lines = visible(warnings.map(warningText).join('\n'), '\n');
  const ending = `\n\n\`longwatch doctor\` lists every warning (${warnings.length}).`;
  const body = shorten(lines, NOTIFICATION_LIMITS.bodyChars - ending.length - 1) + ending;
  await transact(db, async (sql) => {
    await sql`select pg_advisory_xact_lock(hashtext('longwatch warnings'), hashtext(${origin.agent}))`;
    const isOpen = sql`
      topic = 'load_warnings' and resolved_at is null and task_queue = ${origin.taskQueue} and agent = ${origin.agent}
      and subject = ${subject}`;
    await sql`
      update longwatch.notifications set resolved_at = now() where ${isOpen} and body::text <> ${json(sql, body)}::text`;
    if (warnings.length === 0 || (await sql`select from longwatch.notifications where ${isOpen} limit 1`).length > 0)
      return;
    await notifyAdmins(sql, origin, { title, body, topic: 'load_warnings', subject });
  });
}

/** The agents with a notification of warnings that has not been resolved. */
export async function listWarnedAgents(sql: Sql, taskQueue: string): Promise<string[]> {
  return textColumn(sql`
    select distinct agent from longwatch.notifications
    where topic = 'load_warnings' and resolved_at is null and task_queue = ${taskQueue}`);
}
