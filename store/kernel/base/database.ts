import postgres from 'postgres';
import { codeOf, LongwatchError, messageOf } from '../../../core/kernel/base/errors.js';
import { badUrl, readParameters } from './database-url.js';

export type Database = postgres.Sql;
/** The pool or a transaction. */
export type Sql = postgres.ISql;
/** A `where` clause for an `insert … select`, which makes the insert depend on another part of the same statement. */
export type Guard = postgres.Fragment;

interface DatabaseOptions {
  poolSize?: number;
  /** How long a transaction may be idle before it loses its connection and its locks. */
  silenceMs?: number;
  /** The name of the environment variable that held the URL, for error messages. */
  variable?: string;
  /** The kind of server at the URL. The default is `pooler`, whose settings are safe for all three kinds. */
  route?: Route;
  /** Overrides the URL's `query_timeout`. 0 is no limit. */
  queryTimeoutSeconds?: number;
  /** No transaction commits between a restore from a dump and `longwatch restored`. It needs the schema to exist. */
  refusesRestored?: boolean;
}

/** A URL parameter of the same name overrides each of these. Times are in seconds. */
const DEFAULTS = { connect_timeout: 5, keep_alive: 15, query_timeout: 120 };
/** Settings that are safe with any pooler. PgBouncer 1.18 supports neither prepared statements nor pipelining. */
const POOLED = { prepare: false, max_pipeline: 1 };
const DIRECT = { prepare: true, max_pipeline: 100 };
const TLS_FAILURE = /CERT|^UNABLE_TO_|^ERR_(TLS|SSL|OSSL)_|^SSL_NOT_SUPPORTED$/;

const DEFAULT_SETTINGS = { url: '', silenceMs: 20_000, variable: 'DATABASE_URL' };
const pools = new WeakMap<Database, DatabaseOptions & typeof DEFAULT_SETTINGS>();

/** What the pool was opened with. */
export function settingsOf(db: Database): DatabaseOptions & typeof DEFAULT_SETTINGS {
  return pools.get(db) ?? DEFAULT_SETTINGS;
}

/** Opens a pool that connects at its first query. In a long-running process, `connectDatabase` gives a faster pool. */
export function openDatabase(url: string, options: DatabaseOptions = {}): Database {
  const settings = { ...DEFAULT_SETTINGS, ...options, url };
  const { poolSize, variable, route = 'pooler', queryTimeoutSeconds } = settings;
  const parameters = readParameters(url, variable);
  const defaults = Object.entries({ ...DEFAULTS, ...(route === 'pooler' ? POOLED : DIRECT) });
  try {
    const db = postgres(url, {
      ...Object.fromEntries(defaults.filter(([name]) => !parameters.has(name))),
      ...(queryTimeoutSeconds !== undefined && { query_timeout: queryTimeoutSeconds }),
      max: poolSize,
      transform: { column: { from: postgres.toCamel } },
      onnotice: () => {},
      backoff: () => 0.2,
      connection: { application_name: 'longwatch' },
    });
    pools.set(db, settings);
    return db;
  } catch (cause) {
    throw badUrl(variable, cause);
  }
}

/** A second pool to the same database, with some options changed. The driver takes options only when a pool is made. */
export function reopenDatabase(db: Database, changes: DatabaseOptions): Database {
  const { url, ...options } = settingsOf(db);
  return openDatabase(url, { ...options, ...changes });
}

/** Detects the kind of server over a short-lived connection, and opens a pool with the settings that suit it. */
export async function connectDatabase(url: string, options: DatabaseOptions = {}): Promise<Database> {
  const probe = openDatabase(url, options);
  const route = await findRoute(probe).finally(() => probe.end({ timeout: 2 }));
  return openDatabase(url, { ...options, route });
}

export type Route = 'direct' | 'pooler' | 'pglite';

/** Detects the kind of server, or throws `database_unreachable`. A pooler reports a process id that is not the server's. */
export async function findRoute(db: Database): Promise<Route> {
  const rows = await db<{ pid: number }[]>`select pg_backend_pid() as pid`.catch((cause: unknown) => {
    throw unreachable(db, cause);
  });
  return rows.state.pid === 0 ? 'pglite' : rows.state.pid === only(rows).pid ? 'direct' : 'pooler';
}

export function unreachable(sql: Database, cause: unknown): LongwatchError {
  const where = `${sql.options.host[0]}:${sql.options.port[0]}`;
  const { variable } = settingsOf(sql);
  const remedy = TLS_FAILURE.test(String(codeOf(cause)))
    ? `In ${variable}, check sslmode, that sslrootcert names the server's CA, and that the host is one in its certificate.`
    : `Start it, or correct ${variable}.`;
  const message = `Postgres at ${where} cannot be used (${messageOf(cause).trim()}). ${remedy}`;
  return new LongwatchError('database_unreachable', message, { cause });
}

/**
 * SQLSTATE prefixes that mean an outage: lost connection, refused password, deadlock, full disk, out of memory, too many
 * connections, lock timeout, restart or cancel, I/O error, read-only standby, and a database that is being restored.
 */
const SERVER_OUTAGE = /^(08|28|40|53[0-3]|55006|55P03|57|580|25006|25P03|3D000)/;
const DRIVER_OUTAGE = /^(CONNECT|QUEUE_TIMEOUT|QUERY_TIMEOUT|CANCEL_UNANSWERED|PROTOCOL_ERROR|TLS_|SASL_|AUTH)/;
const NETWORK_OUTAGE = /^E(CONN|HOST|NET|AI_|NOTFOUND$|NOTCONN$|TIMEDOUT$|PIPE$|ADDRNOTAVAIL$)/;

/** Whether Postgres is unavailable or busy, so that the same query may succeed later. */
export function isTransient(error: unknown): boolean {
  const code = String(codeOf(error));
  if (error instanceof postgres.PostgresError) {
    // A newer process has added a column since the statement was prepared. The driver prepares it afresh next time.
    if (code === '0A000') return error.routine === 'RevalidateCachedQuery';
    // At these levels the session was refused or ended, whatever code a pooler or proxy gives it.
    return ['FATAL', 'PANIC'].includes(error.severity) || SERVER_OUTAGE.test(code);
  }
  // ENOENT from `connect` is a socket file that is gone while Postgres restarts. From anything else it is a missing file.
  if (error instanceof Error && 'syscall' in error && error.syscall === 'connect') return true;
  return [TLS_FAILURE, DRIVER_OUTAGE, NETWORK_OUTAGE].some((pattern) => pattern.test(code));
}

/** A value for a `json` column. */
export function json(sql: Sql, value: unknown) {
  return sql`${value === undefined || value === null ? null : JSON.stringify(value)}::text::json`;
}

/** Returns the first row of a query that must have one. */
export function only<Row>(rows: readonly Row[]): Row {
  if (rows[0] === undefined) throw new Error('a row that must exist is missing');
  return rows[0];
}

/** Runs a query that must return a row. */
export async function onlyRow<Row>(query: Promise<readonly Row[]>): Promise<Row> {
  return only(await query);
}

/** Runs a query that may return no row. */
export async function firstRow<Row>(query: Promise<readonly Row[]>): Promise<Row | undefined> {
  return (await query)[0];
}

/** Runs a query that selects one text column, such as `id`, and returns that column's values. */
export async function textColumn(query: postgres.Fragment): Promise<string[]> {
  return (await query.values()).map(([value]) => value as string);
}

/** `and column = value` for each column that has a value. An undefined or empty value filters nothing. */
export function andEqual(sql: Sql, filters: Record<string, string | undefined>) {
  return sql` `.join(Object.entries(filters).map(([column, value]) => !!value && sql`and ${sql(column)} = ${value}`));
}

/** The rows to list: at most `limit`, from after `cursor`. */
export interface Paging {
  cursor?: string;
  limit: number;
}

/** Follows a `where` clause, and selects one page in descending order of `seq`. */
export function newestFirst(sql: Sql, { cursor, limit }: Paging, seq = 'seq') {
  return sql`${cursor ? sql`and ${sql(seq)} < ${cursor}` : sql``} order by ${sql(seq)} desc limit ${limit}`;
}
