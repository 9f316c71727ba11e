// The stored values of agents' settings. Whoever writes them holds the lock on the agent's row.
import type { Problems, StoredValues } from '../../core/settings/contracts.js';
import type { CheckedValues } from '../../core/settings/status.js';
import { announce } from '../kernel/base/changes.js';
import { firstRow, json, type Sql } from '../kernel/base/database.js';

/** Announced in place of a job's id when there are values for a worker to check. */
export const SETTINGS_HINT = '\tsettings';

export interface ValuesRow extends CheckedValues {
  seq: string;
  agent: string;
  /** Null for everyone. */
  userId: string | null;
}

/** A check is counted before it starts, so values on which the schema crashes stop a worker only this often. */
const MAX_TRIES = 2;
const IS_STUCK = `(open_tries >= ${MAX_TRIES} or (open_tries > 0 and tried_at < now() - interval '5 seconds'))`;
const COLUMNS = `seq, agent, user_id, stored as values, problems, unchecked, ${IS_STUCK} as is_stuck`;

/** The values of these agents for everyone, and those of these users. */
export async function listValues(sql: Sql, agents: string[], userIds: string[]): Promise<ValuesRow[]> {
  const ofAgents = sql`select ${sql.unsafe(COLUMNS)} from longwatch.agent_settings where agent = any(${agents}::text[])`;
  return sql<ValuesRow[]>`${ofAgents} and user_id is null union all ${ofAgents} and user_id = any(${userIds}::text[])`;
}

/** Picks what may be parsed for one user from one agent's rows. With null, that is only the values for everyone. */
export function storedFor(rows: ValuesRow[], userId: string | null): StoredValues {
  const valuesOf = (id: string | null) => rows.find((row) => row.userId === id && !row.isStuck)?.values ?? {};
  return { everyone: valuesOf(null), mine: userId === null ? {} : valuesOf(userId) };
}

export async function saveValues(sql: Sql, row: Omit<ValuesRow, 'seq'>): Promise<void> {
  const { agent, userId, values, problems, unchecked, isStuck } = row;
  await sql`delete from longwatch.agent_settings where agent = ${agent} and ${isOf(sql, userId)}`;
  if (Object.keys(values).length > 0)
    await sql`
      insert into longwatch.agent_settings (agent, user_id, stored, problems, unchecked, open_tries)
      values (${agent}, ${userId}, ${json(sql, values)}, ${json(sql, problems)}, ${unchecked}::text[],
        ${isStuck ? MAX_TRIES : 0})`;
  // A refinement may relate a user's value to one for everyone.
  if (userId === null) await markDue(sql, agent);
  await announce(sql, SETTINGS_HINT);
}

export function isOf(sql: Sql, userId: string | null) {
  return userId === null ? sql`user_id is null` : sql`user_id = ${userId}`;
}

export async function markDue(sql: Sql, agent: string): Promise<void> {
  await sql`update longwatch.agent_settings set is_due = true where agent = ${agent}`;
}

/**
 * Counts a try for one row that is due, of an agent that this config has published. Commit it before the check starts.
 * A user's values are parsed with those for everyone, so they wait for the check of those. Newer rows come first.
 */
export async function beginCheck(sql: Sql, agents: string[], configId: string): Promise<ValuesRow | undefined> {
  return firstRow(sql<ValuesRow[]>`
    update longwatch.agent_settings set is_due = false, open_tries = open_tries + 1, tried_at = now()
    where seq = (
      select seq from longwatch.agent_settings s
      where agent in (select id from longwatch.agents where id = any(${agents}::text[]) and config_id = ${configId})
        and (is_due or open_tries > 0) and open_tries < ${MAX_TRIES}
        and (open_tries = 0 or tried_at < now() - interval '1 minute')
        and (user_id is null or not exists (
          select from longwatch.agent_settings
          where agent = s.agent and user_id is null and (is_due or open_tries > 0) and not ${sql.unsafe(IS_STUCK)}))
      order by seq desc limit 1 for update skip locked)
    returning seq, agent, user_id, stored as values, problems, unchecked, false as is_stuck`);
}

export async function endCheck(sql: Sql, seq: string, problems: Problems): Promise<void> {
  await sql`
    update longwatch.agent_settings set problems = ${json(sql, problems)}, unchecked = '{}', open_tries = 0
    where seq = ${seq}`;
}
