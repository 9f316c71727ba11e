import { LongwatchError } from '../../../core/kernel/base/errors.js';
import { ADMIN } from '../../../core/kernel/base/ids.js';
import { pageQuerySchema, toPage, type Page, type PageQuery } from '../../../core/kernel/base/pages.js';
import { findRole, roleNames } from '../../../core/kernel/access/roles.js';
import { shorten } from '../../../core/kernel/base/text.js';
import {
  newUserSchema,
  userChangesSchema,
  type Account,
  type NewUser,
  type User,
  type UserChanges,
} from '../../../core/kernel/access/users.js';
import { parseOrThrow } from '../../../core/kernel/base/validation.js';
import type { Sql } from '../../../store/kernel/base/database.js';
import { listPolicies } from '../../../store/kernel/access/policies.js';
import { issueToken } from '../../../store/kernel/access/tokens.js';
import { update } from '../../../store/kernel/base/update.js';
import { transact } from '../../../store/kernel/base/transactions.js';
import { getAccount, insertUser, listAccounts } from '../../../store/kernel/access/users.js';
import type { Caller } from '../base/backend.js';

export function isAdmin({ user }: Caller): boolean {
  return user.role === ADMIN;
}

export function requireAdmin(caller: Caller, action: string): void {
  if (!isAdmin(caller)) throw new LongwatchError('forbidden', `only an admin may ${action}. Use an admin's token.`);
}

/** Before any worker has published its config, there is nothing to check a role against. */
export async function requireRole(sql: Sql, role: string): Promise<void> {
  const policies = (await listPolicies(sql)).map(({ policy }) => policy);
  if (policies.length === 0 || policies.some((policy) => findRole(policy, role))) return;
  const known = [...new Set(policies.flatMap(roleNames))].join(', ');
  throw new LongwatchError('unknown_role', `the config has no role ${shorten(role, 100)}. Choose from ${known}.`);
}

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
  const { cursor, limit } = parseOrThrow(pageQuerySchema, query);
  const rows = await listAccounts(caller.backend.db, { cursor, limit: limit + 1 });
  return toPage(rows, limit, ({ seq: _seq, ...account }) => account);
}

/** A new role or cap holds from the next step of the user's live jobs. */
export async function updateUser(caller: Caller, id: string, body: UserChanges): Promise<Account> {
  if (id !== caller.user.id) requireAdmin(caller, 'change other users');
  const given = Object.entries(parseOrThrow(userChangesSchema, body)).filter(([, value]) => value !== undefined);
  const changes: UserChanges = Object.fromEntries(given);
  if (given.some(([field]) => field !== 'timeZone')) requireAdmin(caller, 'change a role or a daily budget');
  if (id === ADMIN && (changes.role ?? ADMIN) !== ADMIN)
    throw new LongwatchError(
      'invalid_request',
      'the user admin keeps its role, so that one is always left. Add another user.',
    );

  return transact(caller.backend.db, async (sql) => {
    const account = await getAccount(sql, id);
    const hasMoved = (changes.timeZone ?? account.timeZone) !== account.timeZone;
    if (changes.role) await requireRole(sql, changes.role);
    if (given.length > 0) await update(sql, 'users', account, changes);
    if (hasMoved) for (const feature of caller.backend.lifecycle) await feature.timeZoneChanged?.(sql, account);
    return account;
  });
}
