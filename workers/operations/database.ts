import { findDatabaseUrl, type ServerOptions } from '../../client/kernel/base/servers.js';
import { within } from '../../core/kernel/base/timeouts.js';
import { openDatabase, type Database } from '../../store/kernel/base/database.js';
import { TIMEOUT_MS } from './findings.js';

/** Reads from Postgres on a connection of its own, and gives up after the doctor's timeout. */
export async function readDatabase<T>(options: ServerOptions, read: (db: Database) => Promise<T>): Promise<T> {
  const db = openDatabase(findDatabaseUrl(options));
  return within(TIMEOUT_MS, () => read(db)).finally(() => db.end({ timeout: 0 }));
}
