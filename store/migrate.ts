import { readdir, readFile } from 'node:fs/promises';
import { codeOf, LongwatchError, messageOf } from '../core/errors.js';
import { findRoute, isTransient, only, unreachable, withoutQueryTimeout, type Database, type Sql } from './database.js';
import { LOCK_NOT_AVAILABLE } from './silence.js';

const FOLDER = new URL('migrations/', import.meta.url);
const LOCK = 7_014_650_113;
const DEADLOCK = '40P01';

/** Brings the schema up to date, and returns the migrations that it applied. Any number of processes may call it at once. */
export async function migrate(db: Database): Promise<string[]> {
  const files = await listMigrations();
  await findRoute(db);
  try {
    if ((await versionOf(db, files.length)) === files.length) return [];
    // At a stricter level, whoever waited for the lock would not see what its holder had applied.
    return await withoutQueryTimeout(db, () => db.begin('isolation level read committed', (sql) => apply(sql, files)));
  } catch (cause) {
    if (cause instanceof LongwatchError) throw cause;
    if ([LOCK_NOT_AVAILABLE, DEADLOCK].some((code) => codeOf(cause) === code)) {
      const message = 'the schema could not be migrated, because another session holds a lock on one of its tables.';
      throw new LongwatchError('postgres_failed', `${message} Nothing was changed. Try again.`, { cause });
    }
    if (isTransient(cause)) throw unreachable(db, cause);
    const remedy = 'Nothing was changed. Use Postgres 15 or later, as a role that may create a schema.';
    throw new LongwatchError('postgres_failed', `the schema could not be migrated (${messageOf(cause)}). ${remedy}`, {
      cause,
    });
  }
}

/** No statement here has a parameter, which would have it described first, out of reach of the idle timeout. */
async function apply(sql: Sql, files: string[]): Promise<string[]> {
  // Another process's migration may take any time. The wait for a table stays limited, since all its users queue behind us.
  const { wait } = only(await sql<{ wait: string }[]>`select current_setting('lock_timeout') as wait`);
  await sql.unsafe(
    `set local lock_timeout = 0; select pg_advisory_xact_lock(${LOCK}); set local lock_timeout = '${wait}'`,
  );
  const version = await versionOf(sql, files.length);
  if (version === 0) {
    await sql`create schema if not exists longwatch`;
    await sql`create table longwatch.migrations (version integer primary key, applied_at timestamptz not null default now())`;
  } else if (version < files.length) {
    // Running workers lock a job before anything of it. In any other order, we would deadlock with them.
    await sql`lock table longwatch.jobs in access exclusive mode`;
  }
  for (const file of files.slice(version)) {
    await sql.unsafe(await readFile(new URL(file, FOLDER), 'utf8'));
    await sql.unsafe(`insert into longwatch.migrations (version) values (${Number.parseInt(file, 10)})`);
  }
  return files.slice(version);
}

async function listMigrations(): Promise<string[]> {
  return (await readdir(FOLDER)).filter((file) => file.endsWith('.sql')).toSorted();
}

/** The database's schema version, and the one that this build would bring it to. */
export async function readSchemaVersions(sql: Sql): Promise<{ found: number; known: number }> {
  return { found: await readVersion(sql), known: (await listMigrations()).length };
}

async function readVersion(sql: Sql): Promise<number> {
  const tables = await sql`select from pg_tables where schemaname = 'longwatch' and tablename = 'migrations'`;
  if (tables.length === 0) return 0;
  return only(await sql<{ version: number }[]>`select max(version) as version from longwatch.migrations`).version;
}

async function versionOf(sql: Sql, known: number): Promise<number> {
  const version = await readVersion(sql);
  if (version <= known) return version;
  throw new LongwatchError(
    'schema_too_new',
    `the database has schema version ${version}, and this Longwatch knows only up to ${known}. Upgrade Longwatch.`,
  );
}
