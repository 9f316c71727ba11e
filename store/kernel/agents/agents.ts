import type { Fragment } from 'postgres';
import { AGENT_DEFAULTS, type AgentInfo } from '../../../core/kernel/agents/info.js';
import { withSettings, type Settings } from '../../../core/kernel/agents/info.js';
import { LongwatchError } from '../../../core/kernel/base/errors.js';
import { shorten } from '../../../core/kernel/base/text.js';
import type { Sql } from '../base/database.js';

export interface AgentRow {
  id: string;
  taskQueue: string;
  /** The settings in effect: `configured`, overridden by `settings`. */
  info: AgentInfo;
  configured: AgentInfo;
  settings: Settings;
  /** Rises with every change that must reach Temporal. */
  version: number;
  /** The config that published it. Null if it is retired, or if only older builds have published it. */
  configId: string | null;
  /** When it left the last live config. */
  retiredAt: Date | null;
}

function toAgent(row: AgentRow): AgentRow {
  const configured = { ...AGENT_DEFAULTS, ...row.info };
  return { ...row, configured, info: withSettings(configured, row.settings) };
}

/** Returns their rows, in the order of their ids. This also brings back a retired agent, through a trigger. */
export async function publishAgents(
  sql: Sql,
  from: { taskQueue: string; configId: string },
  infos: AgentInfo[],
): Promise<AgentRow[]> {
  const [ids, texts] = [infos.map(({ id }) => id), infos.map((info) => JSON.stringify(info))];
  const rows = await sql<AgentRow[]>`
    with stored as (
      insert into longwatch.agents (id, task_queue, config_id, info)
      select id, ${from.taskQueue}, ${from.configId}, info::json from unnest(${ids}::text[], ${texts}::text[]) given (id, info)
      on conflict (id) do update set task_queue = excluded.task_queue, config_id = excluded.config_id, info = excluded.info
      returning *)
    select * from stored order by id`;
  return rows.map(toAgent);
}

/** Locks them in the order of their ids, so that two callers cannot deadlock. Retired agents are included. */
export async function lockAgents(sql: Sql, ids: string[]): Promise<AgentRow[]> {
  const rows = await sql<AgentRow[]>`
    select * from longwatch.agents where id = any(${ids}::text[]) order by id for no key update`;
  return rows.map(toAgent);
}

/** A retired agent starts no job, and keeps its settings and its users' state in case it comes back. */
export async function retireAgent(sql: Sql, id: string): Promise<void> {
  await sql`
    update longwatch.agents set retired_at = now(), config_id = null, version = version + 1
    where id = ${id} and retired_at is null`;
}

/** Deletes agents with their settings and state, and returns how many. Call it in a transaction. */
export async function deleteAgents(sql: Sql, where: Fragment): Promise<number> {
  // Without this setting, a trigger takes the deletion for an older build's, and only retires the agents.
  await sql`select set_config('longwatch.deleting_agents', 'on', true)`;
  return (await sql`delete from longwatch.agents where ${where}`).count;
}

export async function findAgent(
  sql: Sql,
  id: string,
  { lock = false, orRetired = false } = {},
): Promise<AgentRow | undefined> {
  const [agent] = await sql<AgentRow[]>`
    select * from longwatch.agents where id = ${id} ${orRetired ? sql`` : sql`and retired_at is null`}
    ${lock ? sql`for no key update` : sql``}`;
  return agent && toAgent(agent);
}

export async function requireAgent(sql: Sql, id: string): Promise<AgentRow> {
  const agent = await findAgent(sql, id);
  if (agent) return agent;
  throw new LongwatchError('unknown_agent', `there is no agent ${shorten(id, 100)}. \`longwatch agents\` lists them.`);
}

export async function listAgents(sql: Sql): Promise<AgentRow[]> {
  return (await sql<AgentRow[]>`select * from longwatch.agents where retired_at is null order by id`).map(toAgent);
}

export async function listRetiredAgents(sql: Sql): Promise<(AgentRow & { retiredAt: Date })[]> {
  const rows = await sql<(AgentRow & { retiredAt: Date })[]>`
    select * from longwatch.agents where retired_at is not null order by id`;
  return rows.map((row) => ({ ...toAgent(row), retiredAt: row.retiredAt }));
}

export type AgentOrigin = Pick<AgentRow, 'id' | 'taskQueue' | 'configId' | 'retiredAt'>;

/** Where each agent was published from, retired ones included. It leaves out the large `info` column. */
export async function listAgentOrigins(sql: Sql): Promise<AgentOrigin[]> {
  return sql<AgentOrigin[]>`select id, task_queue, config_id, retired_at from longwatch.agents order by id`;
}

/** For each agent, the group that an admin has set to override the config's. */
export async function findGroupOverrides(sql: Sql, ids: string[]): Promise<Map<string, Settings['group']>> {
  const rows = await sql<Pick<AgentRow, 'id' | 'settings'>[]>`
    select id, settings from longwatch.agents where id = any(${ids}::text[])`;
  return new Map(rows.map(({ id, settings }) => [id, settings.group]));
}
