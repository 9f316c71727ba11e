// How the API, which has no config, has a worker check values with the config's own schema before it stores them.
import { newId } from '../../core/kernel/base/ids.js';
import type { Problems, StoredValues, Whose } from '../../core/settings/contracts.js';
import { announcement } from '../kernel/base/changes.js';
import { firstRow, json, type Sql } from '../kernel/base/database.js';
import { SETTINGS_HINT } from './values.js';

export interface Proposal {
  id: string;
  agent: string;
  proposed: StoredValues;
}

type Answer = Record<Whose, Problems>;

/** Returns the proposal's id, which is announced when it has an answer. */
export async function insertProposal(sql: Sql, agent: string, userId: string, proposed: StoredValues): Promise<string> {
  const id = newId('prop');
  await sql`
    insert into longwatch.setting_proposals (id, agent, proposed_by, proposed)
    values (${id}, ${agent}, ${userId}, ${json(sql, proposed)}) returning ${announcement(sql, SETTINGS_HINT)}`;
  return id;
}

/** Only one worker tries each, so that a value on which a refinement crashes or hangs cannot stop them all. */
export async function takeProposals(sql: Sql, agents: string[], configId: string): Promise<Proposal[]> {
  return sql<Proposal[]>`
    update longwatch.setting_proposals set is_taken = true where id = any(array(
      select id from longwatch.setting_proposals where not is_taken
        and agent in (select id from longwatch.agents where id = any(${agents}::text[]) and config_id = ${configId})
      order by created_at limit 50 for update skip locked))
    returning id, agent, proposed`;
}

export async function answerProposal(sql: Sql, id: string, problems: Answer): Promise<void> {
  await sql`
    update longwatch.setting_proposals set problems = ${json(sql, problems)} where id = ${id} and problems is null
    returning ${announcement(sql, id)}`;
}

export async function findAnswer(sql: Sql, id: string): Promise<Answer | undefined> {
  const row = await firstRow(sql<{ problems: Answer | null }[]>`
    select problems from longwatch.setting_proposals where id = ${id}`);
  return row?.problems ?? undefined;
}

/** Returns whether a worker had taken it. Also deletes those that a process left behind when it died. */
export async function deleteProposal(sql: Sql, id: string): Promise<boolean> {
  const deleted = await sql<{ id: string; isTaken: boolean }[]>`
    delete from longwatch.setting_proposals where id in (
      select id from longwatch.setting_proposals where id = ${id} or created_at < now() - interval '1 minute'
      order by id for update)
    returning id, is_taken`;
  return deleted.some((row) => row.id === id && row.isTaken);
}
