// How the API, which has no config, has a worker check values with the config's own schema before it stores them.
import { newId } from '../../core/kernel/base/ids.js';
import type { Problems, StoredValues, Whose } from '../../core/settings/contracts.js';
import { announcement } from '../kernel/base/changes.js';
import { firstRow, json, type Sql } from '../kernel/base/database.js';
import { SETTINGS_HINT } from './values.js';

export interface Proposal {
  id: string;
  agent: string;
  proposedBy: string;
  proposed: StoredValues;
}

/** Two of a worker's rounds, since NOTIFY may not reach it, and time to answer. */
export const ANSWER_MS = 5000;
/** For how long a check that never ended counts against the user who asked for it. */
export const UNFINISHED_MINUTES = 15;

const answerTime = (sql: Sql) => sql`make_interval(secs => ${ANSWER_MS / 1000})`;
const forgottenBefore = (sql: Sql) => sql`now() - make_interval(mins => ${UNFINISHED_MINUTES})`;

type Answer = Record<Whose, Problems>;

/** Returns the proposal's id, which is announced when it has an answer. */
export async function insertProposal(sql: Sql, agent: string, userId: string, proposed: StoredValues): Promise<string> {
  const id = newId('prop');
  await sql`
    insert into longwatch.setting_proposals (id, agent, proposed_by, proposed)
    values (${id}, ${agent}, ${userId}, ${json(sql, proposed)}) returning ${announcement(sql, SETTINGS_HINT)}`;
  return id;
}

/**
 * Commit this before the check starts. Only one worker tries a proposal, and those that a user makes at once are tried in
 * turn, so that values on which the schema crashes cannot stop every worker.
 */
export async function takeProposal(sql: Sql, agents: string[], configId: string): Promise<Proposal | undefined> {
  return firstRow(sql<Proposal[]>`
    update longwatch.setting_proposals set is_taken = true where id = (
      select id from longwatch.setting_proposals p where not is_taken and created_at > now() - ${answerTime(sql)}
        and agent in (select id from longwatch.agents where id = any(${agents}::text[]) and config_id = ${configId})
        and not exists (
          select from longwatch.setting_proposals
          where agent = p.agent and proposed_by = p.proposed_by and problems is null
            and created_at > p.created_at - ${answerTime(sql)} and (is_taken or created_at < p.created_at))
      order by created_at limit 1 for update skip locked)
    returning id, agent, proposed_by, proposed`);
}

/** The user's proposals that a worker has taken and not answered. One that is not overdue may still get its answer. */
export async function listUnfinished(sql: Sql, agent: string, userId: string) {
  return sql<{ proposed: StoredValues; isOverdue: boolean }[]>`
    select proposed, created_at < now() - ${answerTime(sql)} as is_overdue from longwatch.setting_proposals
    where agent = ${agent} and proposed_by = ${userId} and is_taken and problems is null
      and created_at > ${forgottenBefore(sql)}`;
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

/** Keeps it if it is unfinished. Also deletes old ones, such as those that a process left behind when it died. */
export async function deleteProposal(sql: Sql, id: string): Promise<void> {
  await sql`
    delete from longwatch.setting_proposals where id in (
      select id from longwatch.setting_proposals
      where (id = ${id} and (problems is not null or not is_taken)) or created_at < ${forgottenBefore(sql)}
      order by id for update)`;
}
