// After a restore, the rows say less than has happened: any job that could go on may have done so since the backup.
import { LongwatchError } from '../core/errors.js';
import { closeApproval, listPendingApprovals } from './approvals.js';
import { only, type Database, type Sql } from './database.js';
import { lockJob, type JobRow } from './jobs.js';
import { appendLog } from './log.js';
import { update } from './update.js';

const NOTE =
  'The database was restored from a backup. What this job did after that was taken is forgotten, so each of its writes now needs a person.';

function jobsOid(sql: Sql) {
  return sql`'longwatch.jobs'::regclass::oid::bigint`;
}

/** It notices a restored dump, but not a copy of the server's files. */
export async function refuseIfJustRestored(sql: Sql): Promise<void> {
  if ((await sql`select from longwatch.origin where jobs_oid = ${jobsOid(sql)}`).length > 0) return;
  throw new LongwatchError(
    'restore_unfinished',
    'the database was restored from a dump, and its jobs could repeat what they have done since. Run `longwatch restored` first.',
  );
}

/** No worker starts between these two, even after a crash. */
export async function beginRestore(sql: Sql): Promise<void> {
  await sql`update longwatch.origin set jobs_oid = 0`;
}

export async function finishRestore(sql: Sql): Promise<void> {
  await sql`update longwatch.origin set jobs_oid = ${jobsOid(sql)}`;
}

/** Whether the job, or one above it, may have done more than its rows say. `job` must come from `lockJob`. */
export function isRestored(job: JobRow): boolean {
  return [job, ...(job.ancestors ?? [])].some((each) => each.isRestored);
}

export async function listTaskQueues(sql: Sql): Promise<string[]> {
  const rows = await sql<{ taskQueue: string }[]>`
    select task_queue from longwatch.policies union select task_queue from longwatch.agents`;
  return rows.map(({ taskQueue }) => taskQueue);
}

export async function listLiveJobs(sql: Sql): Promise<string[]> {
  const jobs = await sql<{ id: string }[]>`select id from longwatch.jobs where ended_at is null order by seq`;
  return jobs.map(({ id }) => id);
}

export async function listUnknownJobs(sql: Sql, ids: string[]): Promise<string[]> {
  const jobs = await sql<{ id: string }[]>`select unnest(${ids}::text[]) as id except select id from longwatch.jobs`;
  return jobs.map(({ id }) => id);
}

export async function countWaitingEvents(sql: Sql): Promise<number> {
  return only(
    await sql<{ count: number }[]>`
      select count(distinct event_id)::int from longwatch.event_states where status = 'waiting'`,
  ).count;
}

/** A failed job may have been retried since, and its unknown outcomes run again. */
export async function fenceFailedJobs(sql: Sql): Promise<void> {
  await sql`update longwatch.calls set runs = greatest(runs, allowed_runs) where unsettled`;
  await sql`update longwatch.jobs set is_restored = true where status = 'failed' and not is_restored`;
}

/** Counts a live job's open calls as started, and leaves it for a new run to claim. Gives how many calls those were. */
export function fenceLiveJob(db: Database, id: string): Promise<number> {
  return db.begin(async (sql) => {
    const job = await lockJob(sql, id);
    if (!job || job.endedAt) return 0;
    const calls = await sql<{ id: string }[]>`
      update longwatch.calls set runs = greatest(runs, allowed_runs)
      where entry_id = ${job.head} and job_id = ${id} and effect <> 'read' and result is null and output is null returning id`;
    await appendLog(sql, job, { type: 'progress', code: 'restored', message: NOTE });
    for (const approval of await listPendingApprovals(sql, id)) {
      if (calls.some((call) => call.id === approval.callId))
        await closeApproval(sql, job, approval, {
          status: 'cancelled',
          note: 'The database was restored from a backup.',
        });
    }
    await update(sql, 'jobs', job, { runId: null, attempt: job.attempt + 1, isRestored: true });
    // Their signals went to the run that is over.
    await sql`update longwatch.interventions set signalled = false where job_id = ${id} and verdict is null`;
    return calls.length;
  });
}
