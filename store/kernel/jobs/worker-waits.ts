import { onlyRow, type Sql } from '../base/database.js';
import { update } from '../base/update.js';
import type { JobRow } from './jobs.js';

/** A waiting step is tried every few seconds. A longer gap means that the job was parked or paused, or that no worker ran at all. */
const GAP = '15 seconds';

/** Records that no live worker has the job's agent. Returns how long that has been so, or 0 the first time. */
export async function recordWorkerWait(sql: Sql, job: JobRow): Promise<number> {
  const { waitedMs } = await onlyRow(sql<{ waitedMs: number }[]>`
    update longwatch.jobs set worker_wait_seen_at = now(),
      worker_wait_since = case when worker_wait_seen_at > now() - ${GAP}::interval then worker_wait_since else now() end
    where id = ${job.id} returning extract(epoch from now() - worker_wait_since)::float8 * 1000 as waited_ms`);
  return waitedMs;
}

/** Call it when a live worker has the job's agent, so that a later wait starts from zero. */
export async function endWorkerWait(sql: Sql, job: JobRow): Promise<void> {
  if (job.workerWaitSeenAt) await update(sql, 'jobs', job, { workerWaitSeenAt: null });
}
