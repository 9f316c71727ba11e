import type { Settings } from '../../../core/kernel/agents/info.js';
import type { Account } from '../../../core/kernel/access/users.js';
import type { Sql } from '../base/database.js';
import { IS_ORIGINAL } from '../base/origin.js';
import type { JobRow, StoredJob } from '../jobs/jobs.js';

interface TurnStart {
  job: JobRow;
  user: Account;
  /** The result of `findGroupOverrides`. */
  groups: Map<string, Settings['group']>;
  /** The job's head already has a reply in this attempt. */
  isReplied: boolean;
}

type Row = StoredJob & Omit<Account, 'id'> & { settings: Settings | null; isReplied: boolean };

/**
 * Reads what decides whether a job may take a turn, in one query with no lock. Returns undefined for a sub-agent's job, and
 * in a database that was just restored.
 */
export async function readTurnStart(sql: Sql, jobId: string): Promise<TurnStart | undefined> {
  const [row] = await sql<Row[]>`
    select j.*, u.role, u.time_zone, u.disabled, u.daily_budget, (select settings from longwatch.agents where id = j.agent),
      exists (select from longwatch.entries where job_id = j.id and attempt = j.attempt and parent_id = j.head) as is_replied
    from longwatch.jobs j join longwatch.users u on u.id = j.user_id where j.id = ${jobId} and j.parent_call_id is null
      and ${sql.unsafe(IS_ORIGINAL)}`;
  if (!row) return undefined;
  const { role, timeZone, disabled, dailyBudget, settings, isReplied, ...job } = row;
  const user = { id: job.userId, role, timeZone, disabled, dailyBudget };
  return { job: { ...job, ancestors: [] }, user, groups: new Map([[job.agent, settings?.group]]), isReplied };
}
