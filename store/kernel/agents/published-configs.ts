// Which config an installation's policy and shared agents were published from.
import type { ConfigFingerprint } from '../../../core/kernel/agents/config-fingerprints.js';
import { firstRow, json, type Sql } from '../base/database.js';
import type { WorkerReport } from './workers.js';

export interface PublishedConfig {
  configId: string | null;
  fingerprint: ConfigFingerprint;
  /** The published agents or policy have since been changed by an older build, or by another installation. */
  isOverwritten: boolean;
}

/** Until the commit, no other worker of the installation publishes or retires anything. */
export async function lockPublishing(sql: Sql, taskQueue: string): Promise<void> {
  await sql`select pg_advisory_xact_lock(hashtext('longwatch publishing'), hashtext(${taskQueue}))`;
}

export async function recordPublishedConfig(sql: Sql, worker: WorkerReport): Promise<void> {
  const { taskQueue, configId, fingerprint } = worker;
  await sql`
    insert into longwatch.published_configs (task_queue, config_id, fingerprint, rows_digest)
    values (${taskQueue}, ${configId}, ${json(sql, fingerprint)}, '')
    on conflict (task_queue) do update set config_id = excluded.config_id, fingerprint = excluded.fingerprint`;
}

/** Call it after publishing or retiring anything. */
export async function recordPublishedRows(sql: Sql, taskQueue: string): Promise<void> {
  await sql`
    update longwatch.published_configs set rows_digest = ${rowsDigest(sql, taskQueue)} where task_queue = ${taskQueue}`;
}

export async function findPublishedConfigId(sql: Sql, taskQueue: string): Promise<string | null | undefined> {
  const row = await firstRow(sql<Pick<PublishedConfig, 'configId'>[]>`
    select config_id from longwatch.published_configs where task_queue = ${taskQueue}`);
  return row?.configId;
}

export async function findPublishedConfig(sql: Sql, taskQueue: string): Promise<PublishedConfig | undefined> {
  return firstRow(sql<PublishedConfig[]>`
    select config_id, fingerprint, rows_digest <> ${rowsDigest(sql, taskQueue)} as is_overwritten
    from longwatch.published_configs where task_queue = ${taskQueue}`);
}

function rowsDigest(sql: Sql, taskQueue: string) {
  return sql`encode(sha256(convert_to(concat(
    (select policy::text from longwatch.policies where task_queue = ${taskQueue}),
    (select string_agg(concat(a.info::text, h.config_id), '' order by a.id)
      from longwatch.agents a left join longwatch.release_heads h on h.agent = a.id
      where a.task_queue = ${taskQueue} and a.retired_at is null)
  ), 'UTF8')), 'hex')`;
}
