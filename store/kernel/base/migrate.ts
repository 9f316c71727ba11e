import { readdir, readFile } from 'node:fs/promises';
import { codeOf, LongwatchError, messageOf } from '../../../core/kernel/base/errors.js';
import { findRoute, isTransient, only, unreachable, reopenDatabase, type Database, type Sql } from './database.js';
import { transact, write, DEADLOCK, LOCK_NOT_AVAILABLE } from './transactions.js';

const FOLDER = new URL('../../migrations/', import.meta.url);
const LOCK = 7_014_650_113;

/** How the database's schema compares with this build's. */
export interface SchemaStatus {
  /** With `usable` the database may be ahead, but only by additive migrations. */
  state: 'usable' | 'behind' | 'too_new';
  /** The last migration in the database (`found`) and in this build (`known`). With `too_new`, the last breaking ones. */
  found: number;
  known: number;
}

/**
 * Brings the schema up to date, even if older builds can then no longer use it, and returns the migrations that it
 * applied. Any number of processes may call it at once.
 */
export function migrate(db: Database): Promise<string[]> {
  return applyPending(db, { mayBreak: true });
}

/** Like `migrate`, for a process that may be newer than the workers. It refuses a migration that would break them. */
export function migrateCompatibly(db: Database): Promise<string[]> {
  return applyPending(db, { mayBreak: false });
}

async function applyPending(db: Database, { mayBreak }: { mayBreak: boolean }): Promise<string[]> {
  const files = await listMigrations();
  // A migration may take any time, so it gets a pool with no query timeout. That connects only if there is work to do.
  const untimed = reopenDatabase(db, {
    route: await findRoute(db),
    poolSize: 1,
    queryTimeoutSeconds: 0,
    refusesRestored: false,
  });
  try {
    if ((await readStatus(db, files)).state === 'usable') return [];
    // At a stricter isolation level, a process that waited for the lock would not see the migrations applied meanwhile.
    return await transact(
      untimed,
      async (sql) => {
        await lockMigrations(sql);
        const pending = pendingOf(files, await readStatus(sql, files), mayBreak);
        await apply(sql, pending, { isEmpty: pending.length === files.length });
        return pending;
      },
      'isolation level read committed',
    );
  } catch (cause) {
    if (cause instanceof LongwatchError) throw cause;
    if ([LOCK_NOT_AVAILABLE, DEADLOCK].some((code) => codeOf(cause) === code)) {
      const message = 'the schema could not be migrated, because another session holds a lock on one of its tables.';
      throw new LongwatchError('postgres_failed', `${message} Nothing was changed. Try again.`, { cause });
    }
    if (isTransient(cause)) throw unreachable(db, cause);
    const remedy = 'Nothing was changed. Use Postgres 15 or later, as a role that may create a schema.';
    const message = `the schema could not be migrated (${messageOf(cause)}). ${remedy}`;
    throw new LongwatchError('postgres_failed', message, { cause });
  } finally {
    await untimed.end({ timeout: 2 });
  }
}

function pendingOf(files: string[], { state, found, known }: SchemaStatus, mayBreak: boolean): string[] {
  if (state === 'too_new')
    throw new LongwatchError(
      'schema_too_new',
      `the database has schema version ${found}, and this Longwatch knows only up to ${known}. Upgrade Longwatch.`,
    );
  const pending = files.slice(found);
  const breaking = pending.find((file) => !isAdditive(file));
  if (breaking && found > 0 && !mayBreak)
    throw new LongwatchError(
      'schema_behind',
      `this Longwatch needs the migration ${breaking}, after which older workers cannot start. Upgrade the workers first, or run \`longwatch migrate\`.`,
    );
  return pending;
}

// The statements in a migration's transaction have no parameters. The driver sends a Describe message first for one that
// has, and the idle timeout does not cover a client that hangs after that.

async function lockMigrations(sql: Sql): Promise<void> {
  // Wait for another process's migration without a timeout. Table locks keep theirs, since other queries queue behind us.
  const { wait } = only(await sql<{ wait: string }[]>`select current_setting('lock_timeout') as wait`);
  await sql.unsafe(
    `set local lock_timeout = 0; select pg_advisory_xact_lock(${LOCK}); set local lock_timeout = '${wait}'`,
  );
}

async function apply(sql: Sql, files: string[], { isEmpty }: { isEmpty: boolean }): Promise<void> {
  if (files.length === 0) return;
  if (isEmpty) await sql`create schema if not exists longwatch`;
  // Workers lock a job before its related rows. Locking in any other order would deadlock with them.
  else await sql`lock table longwatch.jobs in access exclusive mode`;
  for (const file of files) {
    // A build refuses to start if `migrations` has a version that it does not know, so additive ones have their own table.
    const table = isAdditive(file) ? 'longwatch.additive_migrations' : 'longwatch.migrations';
    await sql.unsafe(await readFile(new URL(file, FOLDER), 'utf8'));
    await sql.unsafe(`
      create table if not exists ${table} (version integer primary key, applied_at timestamptz not null default now());
      insert into ${table} (version) values (${Number.parseInt(file, 10)})`);
  }
}

/** Call this first in a transaction that may use `jobs` after another table, or it can deadlock with a migration. */
export function holdOffMigrations(sql: Sql): Promise<void> {
  return write(sql, sql`lock table longwatch.jobs in access share mode`);
}

/** An additive migration changes nothing that older builds rely on, so they go on using the database. */
function isAdditive(file: string): boolean {
  return file.endsWith('.additive.sql');
}

async function listMigrations(): Promise<string[]> {
  return (await readdir(FOLDER)).filter((file) => file.endsWith('.sql')).toSorted();
}

export async function readSchemaStatus(sql: Sql): Promise<SchemaStatus> {
  return readStatus(sql, await listMigrations());
}

async function readStatus(sql: Sql, files: string[]): Promise<SchemaStatus> {
  const tables = await sql<{ tablename: string }[]>`select tablename from pg_tables where schemaname = 'longwatch'`;
  const lastIn = async (table: string) =>
    tables.some(({ tablename }) => tablename === table)
      ? only(await sql<{ last: number }[]>`select coalesce(max(version), 0) as last from longwatch.${sql(table)}`).last
      : 0;
  // In this order, a migration that commits between the two reads cannot hide its breaking part behind an additive one.
  const additive = await lastIn('additive_migrations');
  const breaking = await lastIn('migrations');
  const knownBreaking = files.findLastIndex((file) => !isAdditive(file)) + 1;
  if (breaking > knownBreaking) return { state: 'too_new', found: breaking, known: knownBreaking };
  const found = Math.max(additive, breaking);
  return { state: found < files.length ? 'behind' : 'usable', found, known: files.length };
}
