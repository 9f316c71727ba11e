import type { AgentInfo } from '../core/agents.js';
import { json, only, type Sql } from './database.js';

export interface AgentRow {
  id: string;
  taskQueue: string;
  info: AgentInfo;
  anchor: Date;
}

export async function publishAgent(sql: Sql, taskQueue: string, info: AgentInfo): Promise<AgentRow> {
  return only(
    await sql<AgentRow[]>`
      insert into longwatch.agents (id, task_queue, info) values (${info.id}, ${taskQueue}, ${json(sql, info)})
      on conflict (id) do update set task_queue = excluded.task_queue, info = excluded.info
      returning *`,
  );
}

export async function removeAgent(sql: Sql, id: string): Promise<void> {
  await sql`delete from longwatch.agents where id = ${id}`;
}

export async function findAgent(sql: Sql, id: string): Promise<AgentRow | undefined> {
  const [agent] = await sql<AgentRow[]>`select * from longwatch.agents where id = ${id}`;
  return agent;
}

export async function listAgents(sql: Sql): Promise<AgentRow[]> {
  return sql<AgentRow[]>`select * from longwatch.agents order by id`;
}
