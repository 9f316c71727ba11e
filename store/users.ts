import { randomBytes } from 'node:crypto';
import { LongwatchError } from '../core/errors.js';
import { digest } from '../core/ids.js';
import type { User } from '../core/users.js';
import type { Sql } from './database.js';

export async function findUser(sql: Sql, id: string): Promise<User | undefined> {
  const [user] = await sql<User[]>`select id, role, time_zone from longwatch.users where id = ${id}`;
  return user;
}

export async function getUser(sql: Sql, id: string): Promise<User> {
  const user = await findUser(sql, id);
  if (!user) throw new LongwatchError('unknown_user', `there is no user ${id}. Add one with \`longwatch users add\`.`);
  return user;
}

/** False if the id is taken. */
export async function insertUser(sql: Sql, { id, role, timeZone }: User): Promise<boolean> {
  const { count } = await sql`
    insert into longwatch.users (id, role, time_zone) values (${id}, ${role}, ${timeZone}) on conflict do nothing`;
  return count === 1;
}

/** Only the hash is stored. A token has 256 random bits, so a fast hash is enough. */
export async function issueToken(sql: Sql, userId: string): Promise<string> {
  const token = `lw_${randomBytes(32).toString('base64url')}`;
  await sql`insert into longwatch.tokens (hash, user_id) values (${digest(token)}, ${userId})`;
  return token;
}

export async function findUserByToken(sql: Sql, token: string): Promise<User | undefined> {
  const [user] = await sql<User[]>`
    select id, role, time_zone from longwatch.users join longwatch.tokens on user_id = id where hash = ${digest(token)}`;
  return user;
}
