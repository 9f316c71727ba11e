import { LongwatchError } from '../core/errors.js';
import { newUserSchema, type NewUser, type User } from '../core/users.js';
import { parseOrThrow } from '../core/validation.js';
import { insertUser, issueToken } from '../store/users.js';
import type { Caller } from './backend.js';

export function requireAdmin({ user }: Caller, action: string): void {
  if (user.role !== 'admin')
    throw new LongwatchError('forbidden', `only an admin may ${action}. Use an admin's token.`);
}

/** The token is shown this once. */
export async function createUser(caller: Caller, body: NewUser): Promise<User & { token: string }> {
  requireAdmin(caller, 'add users');
  const user = parseOrThrow(newUserSchema, body);
  return caller.backend.db.begin(async (sql) => {
    if (await insertUser(sql, user)) return { ...user, token: await issueToken(sql, user.id) };
    throw new LongwatchError(
      'already_exists',
      `there is a user ${user.id} already. \`longwatch users token\` gives them a new token.`,
    );
  });
}
