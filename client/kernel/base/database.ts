import { openDatabase, type Database } from '../../../store/kernel/base/database.js';
import { migrate } from '../../../store/kernel/base/migrate.js';
import { findDatabaseUrl, type ServerOptions } from './servers.js';

/** Opens Postgres alone, for a command that must work before there is a server or a token. */
export async function withDatabase<T>(options: ServerOptions, work: (db: Database) => Promise<T>): Promise<T> {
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
