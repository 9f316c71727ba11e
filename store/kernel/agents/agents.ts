import { AGENT_DEFAULTS, type AgentInfo } from '../../../core/kernel/agents/info.js';
import { withSettings, type Settings, type Suspension } from '../../../core/passes/settings.js';
import { json, type Sql } from '../base/database.js';
import { update } from '../base/update.js';

export interface AgentRow {
  id: string;
  taskQueue: string;
  /** As it runs now: `configured`, with `settings` on top. */
  info: AgentInfo;
  configured: AgentInfo;
  settings: Settings;
  anchor: Date;
  paused: boolean;
  pauseWanted: boolean | null;
  suspension: Suspension | null;
  keyFailures: number;
  version: number;
  syncedVersion: number;
}

function toAgent(row: AgentRow): AgentRow {
  const configured = { ...AGENT_DEFAULTS, ...row.info };
  return { ...row, configured, info: withSettings(configured, row.settings) };
}

export async function publishAgent(sql: Sql, taskQueue: string, info: AgentInfo): Promise<void> {
  await sql`
    insert into longwatch.agents as a (id, task_queue, info) values (${info.id}, ${taskQueue}, ${json(sql, info)})
    on conflict (id) do update set task_queue = excluded.task_queue, info = excluded.info, version = a.version + 1`;
}

export async function removeAgent(sql: Sql, id: string): Promise<void> {
  await sql`delete from longwatch.agents where id = ${id}`;
}

export async function findAgent(sql: Sql, id: string, { lock = false } = {}): Promise<AgentRow | undefined> {
  const [agent] = await sql<
    AgentRow[]
  >`select * from longwatch.agents where id = ${id} ${lock ? sql`for no key update` : sql``}`;
  return agent && toAgent(agent);
}

export async function listAgents(sql: Sql): Promise<AgentRow[]> {
  return (await sql<AgentRow[]>`select * from longwatch.agents order by id`).map(toAgent);
}

export type WatchedAgent = Pick<AgentRow, 'id' | 'paused'> & { isSynced: boolean };

/** Without their descriptions, since this is read twice a second. */
export async function listAgentsToWatch(sql: Sql, taskQueue: string): Promise<WatchedAgent[]> {
  return sql<WatchedAgent[]>`
    select id, version = synced_version as is_synced, paused from longwatch.agents a where task_queue = ${taskQueue}
      and (version <> synced_version or exists (select from longwatch.pass_states where agent = a.id))`;
}

/** By agent, the group that an admin has set in place of the config's. */
export async function findSetGroups(sql: Sql, ids: string[]): Promise<Map<string, Settings['group']>> {
  const rows = await sql<
    Pick<AgentRow, 'id' | 'settings'>[]
  >`select id, settings from longwatch.agents where id = any(${ids}::text[])`;
  return new Map(rows.map(({ id, settings }) => [id, settings.group]));
}

/** Changes a locked agent, and leaves word that its Schedule must hear of it. */
export async function changeAgent(
  sql: Sql,
  agent: AgentRow,
  changes: Partial<Pick<AgentRow, 'settings' | 'pauseWanted' | 'suspension'>>,
): Promise<void> {
  await update(sql, 'agents', agent, { ...changes, version: agent.version + 1 });
  agent.info = withSettings(agent.configured, agent.settings);
  if (typeof changes.pauseWanted === 'boolean') await setPaused(sql, agent, changes.pauseWanted);
}

/** Whoever resumes an agent has mended something, so its users need not sit out their back-off. */
export async function setPaused(sql: Sql, agent: AgentRow, paused: boolean): Promise<void> {
  if (paused === agent.paused) return;
  await update(sql, 'agents', agent, paused ? { paused } : { paused, suspension: null, keyFailures: 0 });
  if (paused) return;
  await sql`
    update longwatch.pass_states set not_before = null, wake_at = now(), burst_at = null
    where agent = ${agent.id} and not_before is not null and wake_at is not null`;
}

/** Unconditional: if a stale copy was the last to reach Temporal, this makes the row differ again. */
export async function markSynced(sql: Sql, { id, version }: AgentRow): Promise<void> {
  await sql`
    update longwatch.agents set synced_version = ${version},
      pause_wanted = case when version = ${version} then null else pause_wanted end
    where id = ${id}`;
}
