// What an operator does with the database alone, before there is a server or a token.
import { BANNER_LINK_SECONDS, type SignInLink } from '../core/sessions.js';
import { openDatabase, type Database } from '../store/database.js';
import { migrate } from '../store/migrate.js';
import { findTokenHolder, issueToken } from '../store/tokens.js';
import { getUser } from '../store/users.js';
import { findDatabaseUrl, type ServerOptions } from './servers.js';
import { createSignInLink } from './sessions.js';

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

/** A token for the user: `known` if that is still theirs, else a new one. */
export function tokenFor(options: ServerOptions, userId: string, known?: string): Promise<string> {
  return withDatabase(options, async (db) => {
    await migrate(db);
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
