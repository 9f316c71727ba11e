// The live jobs of disabled users.
import { USER_DISABLED } from '../../../core/kernel/access/disabling.js';
import { textColumn, type Database, type Sql } from '../base/database.js';
import { transact } from '../base/transactions.js';
import { beginEnding } from '../jobs/endings.js';
import { lockJob, type JobRow } from '../jobs/jobs.js';
import { findAccount } from './users.js';

export async function listLiveTopJobsOf(sql: Sql, userId: string): Promise<string[]> {
  return textColumn(sql`
    select id from longwatch.jobs where user_id = ${userId} and ended_at is null and parent_call_id is null order by seq`);
}

/** Includes a job that is still ending although its user is enabled again, because its workflow may not know yet. */
export async function listJobsToStop(sql: Sql, taskQueue: string, limit: number): Promise<string[]> {
  // It matches text, because Postgres's JSON operators reject some endings.
  return textColumn(sql`
    select id from longwatch.jobs where task_queue = ${taskQueue} and ended_at is null and parent_call_id is null
      and (user_id in (select id from longwatch.users where disabled) or strpos(ending::text, ${`"code":"${USER_DISABLED.code}"`}) > 0)
    order by random() limit ${limit}`);
}

/** Marks a job and its sub-agents as ending, if their user is disabled. Returns the job if it is ending. */
export function endIfUserIsDisabled(db: Database, id: string): Promise<JobRow | undefined> {
  return transact(db, async (sql) => {
    const job = await lockJob(sql, id);
    if (!job || job.endedAt) return undefined;
    if ((await findAccount(sql, job.userId))?.disabled)
      await beginEnding(sql, job, { status: 'failed', error: USER_DISABLED });
    return job.ending ? job : undefined;
  });
}
