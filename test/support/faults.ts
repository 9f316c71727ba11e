import type { Database } from '../../store/kernel/base/database.js';
import { afterTest } from './cleanup.js';
import { uniqueName } from './longwatch.js';

interface Writes {
  /** As in `create trigger`, such as `insert on longwatch.log`. */
  on: string;
  /** A condition on `new`. */
  when?: string;
}

interface Fault extends Writes {
  sqlstate?: string;
  times?: number;
}

/**
 * Runs a PL/pgSQL statement before each matching write, until the test ends or the returned function is called.
 * The statement can use `new`, and `tries`: the number of matching writes so far, this one included.
 */
export async function beforeWrites(db: Database, { on, when = 'true' }: Writes, statement: string) {
  const schema = uniqueName('fault');
  // A sequence keeps its count when the transaction rolls back.
  await db.unsafe(`
    create schema ${schema};
    create sequence ${schema}.tries;
    create function ${schema}.run() returns trigger language plpgsql as $$
    declare tries bigint := nextval('${schema}.tries');
    begin
      ${statement};
      return new;
    end $$;
    create trigger ${schema} before ${on} for each row when (${when}) execute function ${schema}.run()`);
  const remove = () => db.unsafe(`drop schema if exists ${schema} cascade`);
  afterTest(remove);
  return remove;
}

/** Makes Postgres refuse some writes with the message "injected fault", until the test ends or `mend` is called. */
export async function failWrites(db: Database, { sqlstate = 'P0001', times = 1e6, ...writes }: Fault) {
  const fail = `if tries <= ${times} then raise 'injected fault' using errcode = '${sqlstate}'; end if`;
  return { mend: await beforeWrites(db, writes, fail) };
}
