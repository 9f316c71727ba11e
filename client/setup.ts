// What an operator does with the database alone, before there is a server or a token.
import type { Duration } from '../core/kernel/base/durations.js';
import { LongwatchError } from '../core/kernel/base/errors.js';
import { BANNER_LINK_SECONDS, type SignInLink } from '../core/kernel/access/sessions.js';
import { openDatabase, type Database } from '../store/kernel/base/database.js';
import { migrate, migrateCompatibly } from '../store/kernel/base/migrate.js';
import { listTaskQueues } from '../store/data/restores.js';
import { prune, type Pruned, type PruneOptions } from '../store/data/retention.js';
import { findTokenHolder, issueToken } from '../store/kernel/access/tokens.js';
import { getUser } from '../store/kernel/access/users.js';
import { findDatabaseUrl, type ServerOptions } from './kernel/base/servers.js';
import { createSignInLink } from './kernel/access/sessions.js';

async function withDatabase<T>(options: ServerOptions, work: (db: Database) => Promise<T>): Promise<T> {
  const db = openDatabase(findDatabaseUrl(options));
  try {
    return await work(db);
  } finally {
    await db.end({ timeout: 2 });
  }
}

export function migrateDatabase(options: ServerOptions): Promise<string[]> {
  return withDatabase(options, migrate);
}

export function pruneDatabase(options: ServerOptions, age: Duration, pruning: PruneOptions): Promise<Pruned> {
  return withDatabase(options, async (db) => {
    await migrateCompatibly(db);
    const names = await listTaskQueues(db);
    if (pruning.taskQueue !== undefined && !names.includes(pruning.taskQueue))
      throw new LongwatchError('not_found', `no installation has that name. Choose from: ${names.join(', ')}.`);
    return prune(db, { jobs: age, events: age, notifications: age }, pruning);
  });
}

/** A token for the user: `known` if that is still theirs, else a new one. */
export function tokenFor(options: ServerOptions, userId: string, known?: string): Promise<string> {
  return withDatabase(options, async (db) => {
    await migrateCompatibly(db);
    const user = await getUser(db, userId);
    return known && (await findTokenHolder(db, known))?.id === user.id ? known : (await issueToken(db, user.id)).token;
  });
}

/** The link that `dev` prints. */
export function bannerLinkFor(options: ServerOptions, token: string, base: string): Promise<SignInLink> {
  return withDatabase(options, async (db) =>
    createSignInLink(db, { tokenId: (await findTokenHolder(db, token))?.tokenId, base, seconds: BANNER_LINK_SECONDS }),
  );
}
