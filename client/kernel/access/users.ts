import { invalidRequest, LongwatchError } from '../../../core/kernel/base/errors.js';
import { ADMIN } from '../../../core/kernel/base/ids.js';
import { pageQuerySchema, type Page, type PageQuery } from '../../../core/kernel/base/pages.js';
import {
  newUserSchema,
  userChangesSchema,
  type Account,
  type NewUser,
  type User,
  type UserChanges,
} from '../../../core/kernel/access/users.js';
import { parseOrThrow } from '../../../core/kernel/base/validation.js';
import { issueToken } from '../../../store/kernel/access/tokens.js';
import { update } from '../../../store/kernel/base/update.js';
import { transact } from '../../../store/kernel/base/transactions.js';
import { getAccount, insertUser, listAccounts } from '../../../store/kernel/access/users.js';
import type { Caller } from '../base/backend.js';
import { readPage, withoutSeq } from '../base/lookups.js';
import { requireAdmin, requireRole } from './roles.js';

/** The token is shown this once. */
export async function createUser(caller: Caller, body: NewUser): Promise<User & { token: string }> {
  requireAdmin(caller, 'add users');
  const user = parseOrThrow(newUserSchema, body);
  return transact(caller.backend.db, async (sql) => {
    await requireRole(sql, user.role);
    if (!(await insertUser(sql, user))) {
      const message = `there is a user ${user.id} already. \`longwatch users token\` gives them a new token.`;
      throw new LongwatchError('already_exists', message);
    }
    for (const feature of caller.backend.lifecycle) await feature.userAdded?.(sql, user);
    return { ...user, token: (await issueToken(sql, user.id)).token };
  });
}

export async function getUser(caller: Caller, id = caller.user.id): Promise<Account> {
  if (id !== caller.user.id) requireAdmin(caller, 'look at other users');
  return getAccount(caller.backend.db, id);
}

export async function listUsers(caller: Caller, query: PageQuery = {}): Promise<Page<Account>> {
  requireAdmin(caller, 'list users');
  return readPage(parseOrThrow(pageQuerySchema, query), (page) => listAccounts(caller.backend.db, page), withoutSeq);
}

/** A new role or cap holds from the next step of the user's live jobs. */
export async function updateUser(caller: Caller, id: string, body: UserChanges): Promise<Account> {
  if (id !== caller.user.id) requireAdmin(caller, 'change other users');
  const given = Object.entries(parseOrThrow(userChangesSchema, body)).filter(([, value]) => value !== undefined);
  const changes: UserChanges = Object.fromEntries(given);
  if (given.some(([field]) => field !== 'timeZone')) requireAdmin(caller, 'change a role or a daily budget');
  if (id === ADMIN && (changes.role ?? ADMIN) !== ADMIN)
    throw invalidRequest('the user admin must keep its role, so that there is always an admin. Add another user.');

  return transact(caller.backend.db, async (sql) => {
    const account = await getAccount(sql, id);
    const hasMoved = (changes.timeZone ?? account.timeZone) !== account.timeZone;
    if (changes.role) await requireRole(sql, changes.role);
    if (given.length > 0) await update(sql, 'users', account, changes);
    if (hasMoved) for (const feature of caller.backend.lifecycle) await feature.timeZoneChanged?.(sql, account);
    return account;
  });
}
