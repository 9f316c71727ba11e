// The instances of environments. A job reuses only one that was suspended cleanly. One whose lease was lost may hold half
// of a command's work, and its old worker may still reach it, so it is destroyed.
import { newId } from '../../core/kernel/base/ids.js';
import { firstRow, type Sql } from '../kernel/base/database.js';
import type { Lease } from './workspaces.js';

export interface InstanceRow {
  id: string;
  /** The environment's name. */
  environment: string;
}

export interface ClaimedInstance {
  id: string;
  /** False if it has yet to be created. */
  isSuspended: boolean;
}

const suspended = (sql: Sql, jobId: string) => sql`job_id = ${jobId} and holder is null and destroy_at is null`;

export async function hasSuspendedInstance(sql: Sql, jobId: string): Promise<boolean> {
  return (await sql`select from longwatch.environment_instances where ${suspended(sql, jobId)}`).length > 0;
}

/** Gives the lease the job's suspended instance, or else the id for a new one. Call it under the workspace's lock. */
export async function claimInstance(sql: Sql, { jobId, holder }: Lease, environment: string): Promise<ClaimedInstance> {
  // A deploy may have given the agent another environment.
  await sql`
    update longwatch.environment_instances set destroy_at = now()
    where ${suspended(sql, jobId)} and environment <> ${environment}`;
  const found = await firstRow(sql<{ id: string }[]>`
    update longwatch.environment_instances set holder = ${holder} where ${suspended(sql, jobId)} returning id`);
  if (found) return { id: found.id, isSuspended: true };
  const id = newId('env');
  await sql`
    insert into longwatch.environment_instances (id, job_id, task_queue, environment, holder)
    select ${id}, id, task_queue, ${environment}, ${holder} from longwatch.jobs where id = ${jobId}`;
  return { id, isSuspended: false };
}

export async function markSuspended(sql: Sql, id: string): Promise<void> {
  await sql`update longwatch.environment_instances set holder = null where id = ${id}`;
}

export async function forgetInstance(sql: Sql, id: string): Promise<void> {
  await sql`delete from longwatch.environment_instances where id = ${id}`;
}

/** The job's instances whose lease was lost, and in which processes may still run. */
export function listLostInstances(sql: Sql, jobId: string): Promise<InstanceRow[]> {
  return sql<InstanceRow[]>`
    select i.id, i.environment from longwatch.environment_instances i join longwatch.workspaces w using (job_id)
    where job_id = ${jobId} and i.holder is not null and i.holder is distinct from w.holder`;
}

/** Claims instances that nobody will use again. One that is still there after `retryMs` can be claimed again. */
export function claimUnusedInstances(
  sql: Sql,
  {
    taskQueue,
    environments,
    limit,
    retryMs,
  }: { taskQueue: string; environments: string[]; limit: number; retryMs: number },
): Promise<InstanceRow[]> {
  return sql<InstanceRow[]>`
    update longwatch.environment_instances set destroy_at = now() + ${retryMs}::integer * interval '1 ms'
    where id in (
      select i.id from longwatch.environment_instances i
      left join longwatch.jobs j on j.id = i.job_id
      left join longwatch.workspaces w on w.job_id = i.job_id
      where i.task_queue = ${taskQueue} and i.environment = any(${environments}::text[]) and case
        when i.destroy_at is not null then i.destroy_at <= now()
        when j.id is null then true
        when i.holder is null then j.ended_at is not null
        else i.holder is distinct from w.holder or (j.ended_at is not null and w.held_until < now()) end
      order by i.destroy_at nulls first limit ${limit} for update of i skip locked)
    returning id, environment`;
}
