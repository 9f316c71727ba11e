import type { Database } from '../../store/database.js';
import { afterTest } from './cleanup.js';
import { uniqueName } from './longwatch.js';

interface Fault {
  /** As in `create trigger`, such as `insert on longwatch.log`. */
  on: string;
  /** A condition on `new`. */
  when?: string;
  sqlstate?: string;
  times?: number;
}

/** Makes Postgres refuse some writes with the message "injected fault", until the test ends or `mend` is called. */
export async function failWrites(db: Database, { on, when = 'true', sqlstate = 'P0001', times = 1e6 }: Fault) {
  const schema = uniqueName('fault');
  // A sequence keeps its count when the transaction rolls back.
  await db.unsafe(`
    create schema ${schema};
    create sequence ${schema}.tries;
    create function ${schema}.fail() returns trigger language plpgsql as $$ begin
      if nextval('${schema}.tries') <= ${times} then raise 'injected fault' using errcode = '${sqlstate}'; end if;
      return new;
    end $$;
    create trigger ${schema} before ${on} for each row when (${when}) execute function ${schema}.fail()`);
  const mend = () => db.unsafe(`drop schema if exists ${schema} cascade`);
  afterTest(mend);
  return { mend };
}
