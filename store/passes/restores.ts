import type { Sql } from '../kernel/base/database.js';
import { update } from '../kernel/base/update.js';
import type { JobRow } from '../kernel/jobs/jobs.js';
import { logRestore } from '../kernel/jobs/log.js';

/** Call it once the pass has claimed its events. `restored_at` stays set while events from before the restore wait. */
export async function markPassIfRestored(sql: Sql, job: JobRow): Promise<void> {
  const restored = await sql`
    update longwatch.pass_states p set restored_at = (
      select p.restored_at from longwatch.event_states s join longwatch.events e on e.id = s.event_id
      where s.agent = p.agent and s.user_id = p.user_id and s.status = 'waiting' and e.received_at <= p.restored_at limit 1)
    where agent = ${job.agent} and user_id = ${job.userId} and restored_at is not null`;
  if (restored.count === 0) return;
  await logRestore(sql, job);
  await update(sql, 'jobs', job, { isRestored: true });
}
