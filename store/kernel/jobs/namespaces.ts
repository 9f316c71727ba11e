// Which Temporal namespace an installation runs in, and which workers are connected to it.
import type { Fragment } from 'postgres';
import { firstRow, json, onlyRow, type Sql } from '../base/database.js';
import { IS_ORIGINAL, restoreUnfinished } from '../base/origin.js';
import type { Lifecycle, Loss } from './lifecycle.js';

/** A worker that has not reported for this long no longer holds its installation in its namespace. */
export const SILENT_SECONDS = 15;

export interface Namespace {
  taskQueue: string;
  namespaceId: string;
  /** Its name and address, for messages. */
  location: string;
}

/** One event in the history of a job's workflow run. It leaves out the job's id, which must go when its user does. */
export interface Checkpoint {
  jobSeq: string;
  runId: string;
  eventId: number;
  eventTime: string;
}

/**
 * Returns undefined until a worker has started. It throws if the database was just restored, so that one query decides
 * whether a process may start a workflow.
 */
export function findNamespace(sql: Sql, taskQueue: string): Promise<Namespace | undefined> {
  return findNamespaceWith(sql, sql``, taskQueue);
}

async function findNamespaceWith(sql: Sql, withClause: Fragment, taskQueue: string): Promise<Namespace | undefined> {
  const { isOriginal, namespaceId, location } = await onlyRow(sql<(Partial<Namespace> & { isOriginal: boolean })[]>`
    ${withClause}
    select is_original, namespace_id, location from (select ${sql.unsafe(IS_ORIGINAL)} as is_original) as origin
      left join longwatch.namespaces on task_queue = ${taskQueue}`);
  if (!isOriginal) throw restoreUnfinished();
  return namespaceId && location ? { taskQueue, namespaceId, location } : undefined;
}

/** Take this lock before that of any job or agent. */
export async function lockNamespace(sql: Sql, taskQueue: string): Promise<Namespace | undefined> {
  return firstRow(sql<Namespace[]>`
    select task_queue, namespace_id, location from longwatch.namespaces where task_queue = ${taskQueue} for update`);
}

/** Does nothing if the installation has a namespace. */
export async function insertNamespace(sql: Sql, { taskQueue, namespaceId, location }: Namespace): Promise<void> {
  await sql`
    insert into longwatch.namespaces (task_queue, namespace_id, location) values (${taskQueue}, ${namespaceId}, ${location})
    on conflict do nothing`;
}

export async function changeNamespace(sql: Sql, { taskQueue, namespaceId, location }: Namespace): Promise<void> {
  await sql`
    update longwatch.namespaces set namespace_id = ${namespaceId}, location = ${location}, checkpoints = '[]'
    where task_queue = ${taskQueue}`;
}

/**
 * Records that a worker is connected to this namespace, and returns the installation's, as `findNamespace` does.
 * `isConfirmed` is false if Temporal did not answer, so that the id is the last one known.
 */
export function reportConnection(
  sql: Sql,
  workerId: string,
  { taskQueue, namespaceId }: Namespace,
  isConfirmed: boolean,
): Promise<Namespace | undefined> {
  const report = sql`
    insert into longwatch.namespace_workers as w (id, task_queue, namespace_id) values (${workerId}, ${taskQueue}, ${namespaceId})
    on conflict (id) do update set namespace_id = excluded.namespace_id, seen_at = now(),
      confirmed_at = case when ${isConfirmed} then now() else w.confirmed_at end`;
  return findNamespaceWith(sql, sql`with reported as (${report})`, taskQueue);
}

/** Whether a worker of another namespace has neither stopped nor reported lately. */
export async function hasSilentWorkersElsewhere(
  sql: Sql,
  { taskQueue, namespaceId, location }: Namespace,
): Promise<boolean> {
  const rows = await sql`
    select from longwatch.namespaces join longwatch.namespace_workers using (task_queue, namespace_id)
    where task_queue = ${taskQueue} and namespace_id <> ${namespaceId} and location <> ${location}
    having max(seen_at) <= now() - make_interval(secs => ${SILENT_SECONDS})`;
  return rows.length > 0;
}

/** Also deletes what crashed workers have left. */
export async function deleteConnection(sql: Sql, workerId: string): Promise<void> {
  await sql`delete from longwatch.namespace_workers where id = ${workerId} or seen_at < now() - interval '1 day'`;
}

/**
 * The namespaces that have live workers, each with the last time that Temporal answered one. No worker can report while
 * Postgres is down, so silence counts from its start.
 */
export async function listNamespacesInUse(sql: Sql): Promise<(Namespace & { confirmedAt: Date })[]> {
  return sql<(Namespace & { confirmedAt: Date })[]>`
    select task_queue, namespace_id, location, max(confirmed_at) as confirmed_at
    from longwatch.namespaces join longwatch.namespace_workers using (task_queue, namespace_id)
    where greatest(seen_at, pg_postmaster_start_time()) > now() - make_interval(secs => ${SILENT_SECONDS})
    group by task_queue, namespace_id, location`;
}

/**
 * Returns the checkpoints if a check of the live jobs is due in this namespace, and locks out other workers until the
 * commit. With no live job and no checkpoint, none is due.
 */
export async function claimCheck(
  sql: Sql,
  { taskQueue, namespaceId }: Omit<Namespace, 'location'>,
): Promise<Checkpoint[] | undefined> {
  const claimed = await firstRow(sql<{ checkpoints: Checkpoint[] }[]>`
    select checkpoints from longwatch.namespaces
    where task_queue = ${taskQueue} and namespace_id = ${namespaceId} and check_at <= now() and ${sql.unsafe(IS_ORIGINAL)}
      and (checkpoints::text <> '[]' or (
        select true from longwatch.jobs where task_queue = ${taskQueue} and ended_at is null order by seq limit 1))
    for no key update skip locked`);
  return claimed?.checkpoints;
}

export async function scheduleCheck(sql: Sql, taskQueue: string, inMs: number): Promise<void> {
  await sql`
    update longwatch.namespaces set check_at = now() + make_interval(secs => ${inMs / 1000}) where task_queue = ${taskQueue}`;
}

export async function saveCheckpoints(sql: Sql, taskQueue: string, checkpoints: Checkpoint[]): Promise<void> {
  await sql`update longwatch.namespaces set checkpoints = ${json(sql, checkpoints)} where task_queue = ${taskQueue}`;
}

/** Returns false if they are no longer the saved ones. */
export async function clearCheckpoints(sql: Sql, taskQueue: string, checkpoints: Checkpoint[]): Promise<boolean> {
  const cleared = await sql`
    update longwatch.namespaces set checkpoints = '[]'
    where task_queue = ${taskQueue} and checkpoints::text = ${json(sql, checkpoints)}::text`;
  return cleared.count > 0;
}

/**
 * Tells the features of a loss, under the namespace's lock. A part (workflows or a Schedule) that is found within a
 * minute of the last one belongs to the same loss, and is not reported again.
 */
export async function reportLoss(
  sql: Sql,
  loss: Loss,
  extent: 'whole' | 'part',
  lifecycle: Lifecycle[],
): Promise<void> {
  const recent = await sql`
    select from longwatch.namespaces where task_queue = ${loss.taskQueue} and lost_at > now() - interval '1 minute'`;
  await sql`update longwatch.namespaces set lost_at = clock_timestamp() where task_queue = ${loss.taskQueue}`;
  if (extent === 'whole' || recent.length === 0) for (const feature of lifecycle) await feature.lossFound?.(sql, loss);
}
