// What an operator does with the database alone, before there is a server or a token.
import { openDatabase, type Database } from '../store/database.js';
import { migrate } from '../store/migrate.js';
import { findUserByToken, issueToken } from '../store/tokens.js';
import { getUser } from '../store/users.js';
import { findDatabaseUrl, type ServerOptions } from './servers.js';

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
    return known && (await findUserByToken(db, known))?.id === user.id ? known : (await issueToken(db, user.id)).token;
  });
}
