import { LongwatchError } from '../../../core/kernel/base/errors.js';
import { userId } from '../../../core/kernel/base/ids.js';
import { shorten } from '../../../core/kernel/base/text.js';
import type { Account, User } from '../../../core/kernel/access/users.js';
import { firstRow, newestFirst, type Paging, type Sql } from '../base/database.js';

export async function findAccount(sql: Sql, id: string): Promise<Account | undefined> {
  if (!userId.safeParse(id).success) return undefined;
  return firstRow(sql<Account[]>`
    select id, role, time_zone, disabled, daily_budget from longwatch.users where id = ${id}`);
}

export async function getAccount(sql: Sql, id: string): Promise<Account> {
  const account = await findAccount(sql, id);
  if (account) return account;
  const message = `there is no user ${shorten(String(id), 130)}. Add one with \`longwatch users add\`.`;
  throw new LongwatchError('unknown_user', message);
}

/** A user as tools and prompts see them. */
export async function getUser(sql: Sql, id: string): Promise<User> {
  const { role, timeZone } = await getAccount(sql, id);
  return { id, role, timeZone };
}

/** False if the id is taken. */
export async function insertUser(sql: Sql, { id, role, timeZone }: User): Promise<boolean> {
  const { count } = await sql`
    insert into longwatch.users (id, role, time_zone) values (${id}, ${role}, ${timeZone}) on conflict do nothing`;
  return count === 1;
}

export async function listAccounts(sql: Sql, page: Paging): Promise<(Account & { seq: string })[]> {
  return sql<(Account & { seq: string })[]>`
    select seq, id, role, time_zone, disabled, daily_budget from longwatch.users where true ${newestFirst(sql, page)}`;
}
