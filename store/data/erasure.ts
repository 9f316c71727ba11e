// The steps of deleting a user. Each commits separately and is safe to repeat.
import { codeOf } from '../../core/kernel/base/errors.js';
import { DEADLOCK, transact } from '../kernel/base/transactions.js';
import { isSubAgentOfCall } from '../kernel/calls/calls.js';
import { textColumn, type Database, type Sql } from '../kernel/base/database.js';
import { closeJob } from '../kernel/jobs/closing.js';
import { beginEnding, cancellation } from '../kernel/jobs/endings.js';
import { jobTreeIds, lockJob, type JobRow } from '../kernel/jobs/jobs.js';
import type { Lifecycle } from '../kernel/jobs/lifecycle.js';

const JOBS_PER_BATCH = 20;
const ROWS_PER_BATCH = 1000;
const DEADLOCK_TRIES = 5;

const ENDING = cancellation('Its user is being deleted.');

/**
 * After this commit the user cannot sign in, and a trigger cancels any job of theirs that is started or reopened.
 * `lock` locks the user's row, or throws to refuse.
 */
export async function beginDeletingUser(db: Database, id: string, lock: (sql: Sql) => Promise<void>): Promise<void> {
  const markAsLeaving = async (sql: Sql) => {
    await lock(sql);
    await sql`update longwatch.users set is_leaving = true where id = ${id}`;
    await sql`delete from longwatch.tokens where user_id = ${id}`;
    await sql`delete from longwatch.webhooks where user_id = ${id}`;
  };
  await transactRetryingDeadlocks(db, markAsLeaving);
  await db`
    insert into longwatch.pass_states (agent, user_id, enabled)
    select a.id, u.id, false from longwatch.agents a, longwatch.users u where u.id = ${id} order by a.id for key share
    on conflict (agent, user_id) do update set enabled = false, due_at = null, wake_at = null, queued_at = null`;
}

export async function listUsersBeingDeleted(sql: Sql): Promise<string[]> {
  return textColumn(sql`select id from longwatch.users where is_leaving order by seq`);
}

/** Guards against a reused id: another process may have finished the deletion, and a new user may now have the id. */
function idIfBeingDeleted(sql: Sql, userId: string) {
  return sql`(select id from longwatch.users where id = ${userId} and is_leaving)`;
}

export async function listLiveTopJobs(sql: Sql, userId: string): Promise<string[]> {
  return textColumn(sql`
    select id from longwatch.jobs where user_id = ${idIfBeingDeleted(sql, userId)} and ended_at is null and parent_call_id is null`);
}

/** Closes a job. If it or a sub-agent may be running a write, this only marks it as ending, and returns it. */
export async function endUnlessWriting(db: Database, id: string, lifecycle: Lifecycle[]): Promise<JobRow | undefined> {
  const { writing } = await transact(db, async (sql) => {
    const job = await lockJob(sql, id);
    if (!job || job.endedAt) return {};
    const running = await sql`
      select from longwatch.calls c where job_id = any(${jobTreeIds(sql, id)})
        and runs > 0 and effect <> 'read' and output is null and result is null
        and not exists (select from longwatch.approvals where call_id = c.id and status = 'pending')
        and not exists (select from longwatch.jobs sub where ${isSubAgentOfCall(sql)})`;
    await (running.length > 0 ? beginEnding(sql, job, ENDING) : closeJob(sql, job, ENDING, lifecycle));
    return { writing: running.length > 0 ? job : undefined };
  });
  return writing;
}

/** Newest first, so that a fork comes before the job that it was forked from. */
export function listNewestJobs(sql: Sql, userId: string): Promise<Pick<JobRow, 'id' | 'endedAt'>[]> {
  return sql<Pick<JobRow, 'id' | 'endedAt'>[]>`
    select id, ended_at from longwatch.jobs where user_id = ${idIfBeingDeleted(sql, userId)} order by seq desc limit ${JOBS_PER_BATCH}`;
}

export async function deleteJobs(sql: Sql, ids: string[]): Promise<void> {
  await sql`delete from longwatch.jobs where id = any(${ids}::text[])`;
}

/** Deletes one batch of the user's events or notifications, which may be very many. Returns false if none was left. */
export async function deleteSomeRows(sql: Sql, userId: string): Promise<boolean> {
  for (const table of ['events', 'notifications']) {
    const { count } = await sql`
      delete from longwatch.${sql(table)}
      where id = any(array(select id from longwatch.${sql(table)} where user_id = ${idIfBeingDeleted(sql, userId)} limit ${ROWS_PER_BATCH}))`;
    if (count > 0) return true;
  }
  return false;
}

/** Deletes the user's row, which cascades to their remaining data. Returns false if they have a job again. */
export function deleteAccount(db: Database, id: string): Promise<boolean> {
  const remove = async (sql: Sql) => {
    if ((await sql`select from longwatch.users where id = ${id} and is_leaving for update`).length === 0) return true;
    if ((await listNewestJobs(sql, id)).length > 0) return false;
    await sql`delete from longwatch.orientations where scope_key::jsonb ->> 2 = ${id}`;
    await sql`
      delete from longwatch.orientations o where author_user = ${id}
        and not exists (select from longwatch.orientation_adoptions where revision_id = o.id)`;
    await sql`delete from longwatch.users where id = ${id}`;
    return true;
  };
  return transactRetryingDeadlocks(db, remove);
}

/**
 * A deletion locks the user, and then their rows. Others lock a row first and the user later, through a foreign key, as a
 * sweep does when it starts a pass. No order suits both, so this tries again if Postgres aborts it to end a deadlock.
 */
async function transactRetryingDeadlocks<T>(db: Database, work: (sql: Sql) => Promise<T>): Promise<T> {
  for (let tries = 1; ; tries++) {
    try {
      return await transact(db, work, 'isolation level read committed');
    } catch (error) {
      if (codeOf(error) !== DEADLOCK || tries === DEADLOCK_TRIES) throw error;
    }
  }
}
