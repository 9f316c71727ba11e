import type { Settings } from '../../../core/kernel/agents/info.js';
import type { Account } from '../../../core/kernel/access/users.js';
import type { Sql } from '../base/database.js';
import { IS_ORIGINAL } from '../base/origin.js';
import { write } from '../base/transactions.js';
import { lineageOf, withParent, type JobRow, type StoredJob } from '../jobs/jobs.js';

/** What decides a job's permissions, besides the config. */
export interface JobAccess {
  user: Account;
  /** The result of `findGroupOverrides`. */
  groups: Map<string, Settings['group']>;
}

export interface TurnStart extends JobAccess {
  job: JobRow;
  /** The job's head already has a reply in this attempt. */
  isReplied: boolean;
  /** The job or an ancestor has a stored command that its workflow has not applied yet. */
  hasPendingCommand: boolean;
}

type Row = StoredJob &
  Omit<Account, 'id'> & { settings: Settings | null } & Pick<TurnStart, 'isReplied' | 'hasPendingCommand'>;

/**
 * Reads what decides whether a job may take a turn or run a read, in one query with no lock. Returns undefined in a
 * database that was just restored.
 */
export async function readTurnStart(sql: Sql, jobId: string): Promise<TurnStart | undefined> {
  const rows = await sql<Row[]>`
    select j.*, u.role, u.time_zone, u.disabled, u.daily_budget, (select settings from longwatch.agents where id = j.agent),
      exists (select from longwatch.entries where job_id = j.id and attempt = j.attempt and parent_id = j.head) as is_replied,
      exists (select from longwatch.interventions where job_id = j.id and verdict is null) as has_pending_command
    from longwatch.jobs j join longwatch.users u on u.id = j.user_id
    where j.id = any(${lineageOf(sql, jobId)}) and ${sql.unsafe(IS_ORIGINAL)}
    order by cardinality(j.lineage)`;
  const groups = new Map(rows.map(({ agent, settings }) => [agent, settings?.group]));
  return rows.reduce<TurnStart | undefined>((parent, row) => {
    const { role, timeZone, disabled, dailyBudget, settings: _settings, isReplied, hasPendingCommand, ...job } = row;
    const user = { id: job.userId, role, timeZone, disabled, dailyBudget };
    return {
      job: withParent(parent?.job, job),
      user,
      groups,
      isReplied,
      hasPendingCommand: hasPendingCommand || !!parent?.hasPendingCommand,
    };
  }, undefined);
}

/** Locks the job as `lockJob` does, and reads it in the same round trip. */
export async function lockTurnStart(sql: Sql, jobId: string): Promise<TurnStart | undefined> {
  // The read is a statement of its own, so that it sees the entries of a transaction that the lock waited for.
  await write(
    sql,
    sql`
    select from longwatch.jobs where id = any(${lineageOf(sql, jobId)})
    order by cardinality(lineage) for no key update`,
  );
  return readTurnStart(sql, jobId);
}
