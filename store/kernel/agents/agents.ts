import { AGENT_DEFAULTS, type AgentInfo } from '../../../core/kernel/agents/info.js';
import { withSettings, type Settings } from '../../../core/kernel/agents/info.js';
import { LongwatchError } from '../../../core/kernel/base/errors.js';
import { shorten } from '../../../core/kernel/base/text.js';
import { json, type Sql } from '../base/database.js';

export interface AgentRow {
  id: string;
  taskQueue: string;
  /** The settings in effect: `configured`, overridden by `settings`. */
  info: AgentInfo;
  configured: AgentInfo;
  settings: Settings;
  /** Rises with every change. */
  version: number;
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
  const [agent] = await sql<AgentRow[]>`
    select * from longwatch.agents where id = ${id} ${lock ? sql`for no key update` : sql``}`;
  return agent && toAgent(agent);
}

export async function requireAgent(sql: Sql, id: string): Promise<AgentRow> {
  const agent = await findAgent(sql, id);
  if (agent) return agent;
  throw new LongwatchError('unknown_agent', `there is no agent ${shorten(id, 100)}. \`longwatch agents\` lists them.`);
}

export async function listAgents(sql: Sql): Promise<AgentRow[]> {
  return (await sql<AgentRow[]>`select * from longwatch.agents order by id`).map(toAgent);
}

/** For each agent, the group that an admin has set to override the config's. */
export async function findGroupOverrides(sql: Sql, ids: string[]): Promise<Map<string, Settings['group']>> {
  const rows = await sql<Pick<AgentRow, 'id' | 'settings'>[]>`
    select id, settings from longwatch.agents where id = any(${ids}::text[])`;
  return new Map(rows.map(({ id, settings }) => [id, settings.group]));
}
