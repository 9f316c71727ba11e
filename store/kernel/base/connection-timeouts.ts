// Keeps a process that freezes, or loses its network, in mid-transaction from holding its locks for ever.
import type postgres from 'postgres';
import { codeOf } from '../../../core/kernel/base/errors.js';

export const LOCK_NOT_AVAILABLE = '55P03';

type Work = (sql: postgres.TransactionSql) => unknown;

/**
 * Makes each `db.begin` set its own timeouts, since a pooler refuses them as startup parameters and keeps no session.
 * Returns the way to undo that.
 */
export function limitTransactions(db: postgres.Sql, silenceMs: number): () => void {
  const begin = db.begin.bind(db);
  const limits = `set local idle_in_transaction_session_timeout = ${silenceMs}; set local lock_timeout = ${Math.ceil(silenceMs * 1.25)}`;

  async function beginLimited(...args: [Work] | [string, Work]): Promise<unknown> {
    const [mode, work] = args.length === 1 ? ['', args[0]] : args;
    try {
      return await begin(mode, (sql) => {
        // Not awaited, so that it travels with the first query. The driver fails the transaction if this fails.
        sql.unsafe(limits).catch(() => {});
        return work(sql);
      });
    } catch (error) {
      if (codeOf(error) === LOCK_NOT_AVAILABLE) await dismissSilent(db, silenceMs).catch(() => {});
      throw error;
    }
  }

  Object.assign(db, { begin: beginLimited });
  return () => void Object.assign(db, { begin });
}

/**
 * Postgres's timeout runs only between statements. It misses a client that went silent after having a statement
 * described, or while being sent rows. So whoever waited in vain for a lock ends such sessions, if they are Longwatch's.
 */
async function dismissSilent(db: postgres.Sql, silenceMs: number): Promise<void> {
  await db`
    select pg_terminate_backend(pid) from pg_stat_activity
    where datname = current_database() and usename = current_user
      and application_name = ${db.options.connection.application_name ?? ''}
      and state = 'active' and wait_event_type = 'Client'
      and state_change < now() - ${silenceMs}::integer * interval '1 ms'`;
}
