// The stored values of agents' settings. Whoever writes them holds the lock on the agent's row.
import type { Problems, StoredValues } from '../../core/settings/contracts.js';
import type { CheckedValues } from '../../core/settings/status.js';
import { announce } from '../kernel/base/changes.js';
import { json, textColumn, type Sql } from '../kernel/base/database.js';

/** Announced in place of a job's id when there are values for a worker to check. */
export const SETTINGS_HINT = '\tsettings';

export interface ValuesRow extends CheckedValues {
  seq: string;
  agent: string;
  /** Null for everyone. */
  userId: string | null;
}

const COLUMNS = 'seq, agent, user_id, stored as values, problems';

/** The values of these agents for everyone, and those of these users. */
export async function listValues(sql: Sql, agents: string[], userIds: string[]): Promise<ValuesRow[]> {
  const ofAgents = sql`select ${sql.unsafe(COLUMNS)} from longwatch.agent_settings where agent = any(${agents}::text[])`;
  return sql<ValuesRow[]>`${ofAgents} and user_id is null union all ${ofAgents} and user_id = any(${userIds}::text[])`;
}

/** Picks what applies to one user from one agent's rows. With null, that is only the values for everyone. */
export function storedFor(rows: ValuesRow[], userId: string | null): StoredValues {
  const valuesOf = (id: string | null) => rows.find((row) => row.userId === id)?.values ?? {};
  return { everyone: valuesOf(null), mine: userId === null ? {} : valuesOf(userId) };
}

export async function saveValues(sql: Sql, { agent, userId, values, problems }: Omit<ValuesRow, 'seq'>): Promise<void> {
  await sql`delete from longwatch.agent_settings where agent = ${agent} and ${isOf(sql, userId)}`;
  if (Object.keys(values).length > 0)
    await sql`
      insert into longwatch.agent_settings (agent, user_id, stored, problems)
      values (${agent}, ${userId}, ${json(sql, values)}, ${json(sql, problems)})`;
  // A refinement may relate a user's value to one for everyone.
  if (userId === null) await markUnchecked(sql, agent);
  await announce(sql, SETTINGS_HINT);
}

export function isOf(sql: Sql, userId: string | null) {
  return userId === null ? sql`user_id is null` : sql`user_id = ${userId}`;
}

export async function markUnchecked(sql: Sql, agent: string): Promise<void> {
  await sql`update longwatch.agent_settings set is_checked = false where agent = ${agent} and is_checked`;
}

/** Those of the agents that this config has published which have values that no worker has checked. */
export function listAgentsToCheck(sql: Sql, agents: string[], configId: string): Promise<string[]> {
  return textColumn(sql`
    select id from longwatch.agents a where id = any(${agents}::text[]) and config_id = ${configId}
      and exists (select from longwatch.agent_settings where agent = a.id and not is_checked)`);
}

/** The values for everyone come first. */
export async function listUnchecked(sql: Sql, agent: string, limit: number): Promise<ValuesRow[]> {
  return sql<ValuesRow[]>`
    select ${sql.unsafe(COLUMNS)} from longwatch.agent_settings where agent = ${agent} and not is_checked
    order by user_id nulls first limit ${limit}`;
}

export async function saveProblems(sql: Sql, checked: { seq: string; problems: Problems }[]): Promise<void> {
  const [seqs, texts] = [checked.map(({ seq }) => seq), checked.map(({ problems }) => JSON.stringify(problems))];
  await sql`
    update longwatch.agent_settings s set problems = found.problems::json, is_checked = true
    from unnest(${seqs}::bigint[], ${texts}::text[]) found (seq, problems) where s.seq = found.seq`;
}
