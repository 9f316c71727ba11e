import { ADMIN } from '../../core/kernel/base/ids.js';
import { NOTIFICATION_LIMITS } from '../../core/notifications/notifications.js';
import { shorten, visible } from '../../core/kernel/base/text.js';
import { warningText, type Warning } from '../../core/kernel/base/warnings.js';
import { json, type Database } from '../kernel/base/database.js';
import { transact } from '../kernel/base/transactions.js';
import { notifyAdmins } from './notifications.js';

/** Notifies the admins, unless they still have the same notification from an earlier start or from another worker. */
export async function notifyOfWarnings(
  db: Database,
  origin: { taskQueue: string; agent: string },
  title: string,
  warnings: Warning[],
): Promise<void> {
  const lines = visible(warnings.map(warningText).join('\n'), '\n');
  const ending = `\n\n\`longwatch doctor\` lists every warning (${warnings.length}).`;
  const body = shorten(lines, NOTIFICATION_LIMITS.bodyChars - ending.length - 1) + ending;
  await transact(db, async (sql) => {
    await sql`select pg_advisory_xact_lock(hashtext('longwatch warnings'), hashtext(${origin.agent}))`;
    const sent = await sql`
      select from longwatch.notifications
      where user_id in (select id from longwatch.users where role = ${ADMIN}) and kind = 'system'
        and task_queue = ${origin.taskQueue} and agent = ${origin.agent} and body::text = ${json(sql, body)}::text
      limit 1`;
    if (sent.length === 0) await notifyAdmins(sql, origin, { title, body });
  });
}
