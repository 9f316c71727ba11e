import { ADMIN } from '../core/ids.js';
import type { User } from '../core/users.js';
import type { Sql } from './database.js';

/** One page of the users whose pass is due at `now`, or of all of them when `now` is null. Passes are for the admin only. */
export async function listDueUsers(
  sql: Sql,
  agent: string,
  now: Date | null,
  after: string,
  limit: number,
): Promise<User[]> {
  return sql<User[]>`
    select u.id, u.role, u.time_zone
    from longwatch.users u left join longwatch.due_times d on d.user_id = u.id and d.agent = ${agent}
    where u.id = ${ADMIN} and u.id > ${after} and (${now}::timestamptz is null or d.user_id is null or d.due_at <= ${now})
    order by u.id limit ${limit}`;
}

export async function setDueTime(sql: Sql, agent: string, userId: string, dueAt: Date | null): Promise<void> {
  await sql`
    insert into longwatch.due_times (agent, user_id, due_at) values (${agent}, ${userId}, ${dueAt})
    on conflict (agent, user_id) do update set due_at = excluded.due_at`;
}

/** A pass that is due already stays due. */
export async function moveDueTime(sql: Sql, agent: string, userId: string, dueAt: Date | null): Promise<void> {
  await sql`update longwatch.due_times set due_at = ${dueAt} where agent = ${agent} and user_id = ${userId} and due_at > now()`;
}

export async function forgetDueTimes(sql: Sql, agent: string): Promise<void> {
  await sql`delete from longwatch.due_times where agent = ${agent}`;
}

export async function hasLivePass(sql: Sql, agent: string, userId: string): Promise<boolean> {
  const passes = await sql`
    select from longwatch.jobs where agent = ${agent} and user_id = ${userId} and is_pass and ended_at is null`;
  return passes.length > 0;
}
