import type { Sql } from '../kernel/base/database.js';

/** An advisory lock, because there may be no row to lock yet. Take a scope's lock last. */
export async function lock(sql: Sql, what: 'author' | 'operation' | 'scope', key: string): Promise<void> {
  await sql`select pg_advisory_xact_lock(hashtext(${`longwatch orientation ${what}`}), hashtext(${key}))`;
}
