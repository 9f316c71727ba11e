import postgres from 'postgres';
import { codeOf, LongwatchError, messageOf } from '../core/errors.js';

export type Database = postgres.Sql;
/** The pool or a transaction. */
export type Sql = postgres.ISql;

export function openDatabase(url: string): Database {
  if (!/^postgres(ql)?:\/\//.test(url)) throw badUrl();
  try {
    return postgres(url, {
      transform: { column: { from: postgres.toCamel } },
      onnotice: () => {},
      connect_timeout: 5,
      backoff: () => 0.2,
      connection: { application_name: 'longwatch' },
    });
  } catch {
    throw badUrl();
  }
}

function badUrl(): LongwatchError {
  return new LongwatchError(
    'database_unreachable',
    'DATABASE_URL is not valid. Write postgres://user:password@host:5432/database.',
  );
}

export function unreachable(sql: Database, cause: unknown): LongwatchError {
  const where = `${sql.options.host[0]}:${sql.options.port[0]}`;
  const message = `Postgres at ${where} cannot be used (${messageOf(cause)}). Start it, or correct DATABASE_URL.`;
  return new LongwatchError('database_unreachable', message, { cause });
}

/** Whether the same query may succeed later: a lost connection, a restart, a deadlock, a full disk, a failover. */
export function isTransient(error: unknown): boolean {
  const code = String(codeOf(error));
  if (error instanceof postgres.PostgresError) return /^(08|28|40|53|55|57|58|25006|25P03|3D000)/.test(code);
  return /^(CONNECT|QUEUE_TIMEOUT|QUERY_TIMEOUT|TLS_|E[A-Z_]+$)/.test(code) && !code.startsWith('ERR_');
}

/** A value for a `json` column. */
export function json(sql: Sql, value: unknown) {
  return sql`${value === undefined || value === null ? null : JSON.stringify(value)}::text::json`;
}

/** The row of a query that cannot come back empty. */
export function only<Row>(rows: readonly Row[]): Row {
  if (rows[0] === undefined) throw new Error('a row that must exist is missing');
  return rows[0];
}
