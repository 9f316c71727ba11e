// Which workers are running, with which config, and which config is the published one.
import type { ConfigFingerprint } from '../../../core/kernel/agents/config-fingerprints.js';
import { firstRow, json, type Sql } from '../base/database.js';

export const REPORT_EVERY_MS = 5000;
const LIVE_SECONDS = (3 * REPORT_EVERY_MS) / 1000;

export interface WorkerReport {
  id: string;
  taskQueue: string;
  fingerprint: ConfigFingerprint;
}

export interface WorkerRow extends WorkerReport {
  /** `silent` has missed three reports without saying that it stopped, as after a crash. */
  status: 'live' | 'silent' | 'stopped';
}

export interface PublishedConfig {
  fingerprint: ConfigFingerprint;
  /** The published agents or policy have since been changed by a worker that left no fingerprint for this task queue. */
  isOverwritten: boolean;
}

export async function reportWorker(sql: Sql, { id, taskQueue, fingerprint }: WorkerReport): Promise<void> {
  await sql`
    insert into longwatch.workers (id, task_queue, fingerprint) values (${id}, ${taskQueue}, ${json(sql, fingerprint)})
    on conflict (id) do update set seen_at = now()`;
}

export async function markWorkerStopped(sql: Sql, id: string): Promise<void> {
  await sql`update longwatch.workers set is_stopped = true, seen_at = now() where id = ${id}`;
}

/** Rows are kept for an hour, because Temporal still lists a worker for some minutes after it has stopped. */
export async function deleteOldWorkers(sql: Sql): Promise<void> {
  await sql`delete from longwatch.workers where seen_at < now() - interval '1 hour'`;
}

export async function listWorkers(sql: Sql, taskQueue: string): Promise<WorkerRow[]> {
  return sql<WorkerRow[]>`
    select id, task_queue, fingerprint, case
        when is_stopped then 'stopped'
        when seen_at > now() - make_interval(secs => ${LIVE_SECONDS}) then 'live'
        else 'silent' end as status
    from longwatch.workers where task_queue = ${taskQueue} order by id`;
}

/** Call it straight after publishing. */
export async function recordPublishedConfig(sql: Sql, { taskQueue, fingerprint }: WorkerReport): Promise<void> {
  await sql`
    insert into longwatch.published_configs (task_queue, fingerprint, rows_digest)
    values (${taskQueue}, ${json(sql, fingerprint)}, ${publishedRowsDigest(sql, taskQueue)})
    on conflict (task_queue) do update set fingerprint = excluded.fingerprint, rows_digest = excluded.rows_digest`;
}

export async function findPublishedConfig(sql: Sql, taskQueue: string): Promise<PublishedConfig | undefined> {
  return firstRow(sql<PublishedConfig[]>`
    select fingerprint, rows_digest <> ${publishedRowsDigest(sql, taskQueue)} as is_overwritten
    from longwatch.published_configs where task_queue = ${taskQueue}`);
}

function publishedRowsDigest(sql: Sql, taskQueue: string) {
  return sql`encode(sha256(convert_to(concat(
    (select policy::text from longwatch.policies where task_queue = ${taskQueue}),
    (select string_agg(concat(a.info::text, h.config_id), '' order by a.id)
      from longwatch.agents a left join longwatch.release_heads h on h.agent = a.id where a.task_queue = ${taskQueue})
  ), 'UTF8')), 'hex')`;
}
