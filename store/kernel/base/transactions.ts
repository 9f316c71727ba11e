import type postgres from 'postgres';
import type { Database, Sql } from './database.js';

/** By transaction, what became of each write that nobody waited for: undefined, or its error. */
const unawaited = new WeakMap<Sql, Promise<unknown>[]>();

/** A transaction in which `write` costs no round trip. If any write failed, nothing commits, and its error is thrown. */
export async function transact<T>(db: Database, work: (sql: Sql) => Promise<T>): Promise<T> {
  const writes: Promise<unknown>[] = [];
  try {
    const { value } = await db.begin(async (sql) => {
      unawaited.set(sql, writes);
      return { value: await work(sql) };
    });
    return value;
  } catch (error) {
    // The driver says only that the commit was refused, and a deadlock must still be known for one.
    throw (await Promise.all(writes)).find(Boolean) ?? error;
  }
}

/** For a statement whose result nobody reads. In `transact` it goes out with the next query, which sees what it did. */
export async function write(sql: Sql, statement: Promise<unknown>): Promise<void> {
  const writes = unawaited.get(sql);
  if (!writes) await statement;
  else
    writes.push(
      statement.then(
        () => undefined,
        (error: unknown) => error,
      ),
    );
}

/** Runs `work` inside the transaction `sql`. If it fails, only its own writes are undone, and the transaction can go on. */
export async function savepoint<T>(sql: Sql, work: (sql: Sql) => Promise<T>): Promise<T> {
  const { value } = await (sql as postgres.TransactionSql).savepoint(async (inner) => ({ value: await work(inner) }));
  return value;
}
