// Detects a database that was restored from a dump, by its changed table oids. It cannot detect a copy of the server's files.
import { LongwatchError } from '../../../core/kernel/base/errors.js';
import type { Sql } from './database.js';

export const OIDS = `(to_regclass('longwatch.jobs')::oid::bigint, to_regclass('longwatch.origin_mark')::oid::bigint)`;

/** An SQL condition that is false from a restore until `longwatch restored` has finished. */
export const IS_ORIGINAL = `exists (select from longwatch.origin where (jobs_oid, mark_oid) = ${OIDS})`;

export function restoreUnfinished(): LongwatchError {
  return new LongwatchError(
    'restore_unfinished',
    'the database was restored from a dump, and its jobs could repeat what they have done since. Run `longwatch restored` first.',
  );
}

export async function refuseIfJustRestored(sql: Sql): Promise<void> {
  if ((await sql`select where ${sql.unsafe(IS_ORIGINAL)}`).length === 0) throw restoreUnfinished();
}
