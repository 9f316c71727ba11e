import assert from 'node:assert/strict';
import { findRoute, isTransient } from '../../../store/kernel/base/database.js';
import { migrate } from '../../../store/kernel/base/migrate.js';
import { transact } from '../../../store/kernel/base/transactions.js';
import { call, desk, spyTool } from '../../support/longwatch.js';
import { gate, until } from '../../support/until.js';
import { changed, need, ownPostgres, pgbouncer, pool, serversAt, unreliableLink } from '../../support/deployment.js';

const HASTY = { silenceMs: 1000 };
const forever = () => new Promise(() => {});
const lockRow = (sql) => sql`select from held for update`;

describe('a Postgres connection that goes silent', () => {
  const postgres = ownPostgres();
  let direct, db;
  beforeEach(async () => {
    db = pool((direct = await postgres.emptyDatabase()));
    await db`create table held as select 1 as id`;
  });
  const isHeld = async () => (await db`select from held for update skip locked`).length === 0;

  for (const route of ['direct', 'pooler']) {
    describe(route === 'direct' ? 'straight to the server' : 'through PgBouncer', () => {
      let url;
      beforeEach(async function () {
        url = route === 'direct' ? direct : await pgbouncer(need(this, 'pgbouncer'), direct);
      });
      async function deafened(options) {
        const link = await unreliableLink(url);
        const frozen = pool(link.url, { ...options, route });
        assert.equal(await findRoute(frozen), route);
        return { ...link, frozen };
      }

      it('loses its locks between two statements, and commits nothing', async () => {
        const stalled = transact(pool(url, HASTY), (sql) => sql`update held set id = 2`.then(forever));

        await assert.rejects(stalled, isTransient);

        assert.deepEqual([...(await db`select id from held for update`)], [{ id: 1 }]);
      });

      it("loses them in the middle of a statement too, where Postgres's own timeout does not run", async () => {
        const { frozen, deafen } = await deafened(HASTY);
        const locked = gate();
        transact(frozen, async (sql) => {
          await lockRow(sql);
          deafen();
          locked.open();
          await sql`select ${'described first'}`;
        }).catch(() => {});
        await locked.opened;
        const waiter = pool(url, HASTY);

        await assert.rejects(transact(waiter, lockRow), (error) => error.code === '55P03' && isTransient(error));

        await until(() => transact(waiter, lockRow).catch(() => false));
      });

      it('is guarded against with no round trip', async () => {
        const { frozen, deafen } = await deafened({});
        await transact(frozen, lockRow);

        transact(frozen, (sql) => (deafen(), lockRow(sql))).catch(() => {});

        await until(isHeld);
      });
    });
  }

  it("is left alone if it is another program's", async () => {
    const link = await unreliableLink(changed(direct, { search: 'application_name=other' }));
    const locked = gate();
    transact(pool(link.url), (sql) =>
      lockRow(sql).then(() => (link.deafen(), locked.open(), sql`select ${'described first'}`)),
    ).catch(() => {});
    await locked.opened;

    for (const _ of [1, 2]) await assert.rejects(transact(pool(direct, HASTY), lockRow), { code: '55P03' });
  });

  it('is given up by the process that waits on it, which connects again', async () => {
    const link = await unreliableLink(changed(direct, { search: 'query_timeout=2&cancel_timeout=1' }));
    const waiter = pool(link.url, { poolSize: 1 });
    await waiter`select 1`;
    link.deafen();

    await assert.rejects(waiter`select 1`, (error) => error.code === 'QUERY_TIMEOUT' && isTransient(error));

    assert.equal((await waiter`select 1`).length, 1);
    assert.deepEqual([db.options.query_timeout, db.options.keep_alive], [120, 15]);
  });

  it("is not mistaken for a migration that waits long for another's", async () => {
    const hasty = pool(changed(direct, { search: 'query_timeout=2' }), HASTY);
    let migrating: Promise<string[]>;
    await transact(db, async (sql) => {
      await sql`select pg_advisory_xact_lock(7014650113)`;
      migrating = migrate(hasty);
      await until(async () => (await db`select from pg_locks where waitstart < now() - interval '3s'`).length);
    });

    assert.ok((await migrating).length > 0);
  });
});

describe('a rolling deploy (scripted model)', () => {
  const postgres = ownPostgres();

  it("keeps a write's result when a newer process adds columns under an old worker", async () => {
    const on = serversAt({ DATABASE_URL: await postgres.emptyDatabase(), LONGWATCH_POOL_SIZE: '1' });
    const migrated = gate();
    const pay = spyTool({ approval: false, run: () => migrated.opened.then(() => 'paid') });
    const lw = await desk([call('pay'), 'Paid.'], { tools: { pay: pay.tool } }, {}, on);
    const id = await lw.start();
    await until(() => pay.runs.length);

    await lw.db`alter table longwatch.jobs add column newer text`;
    await lw.db`alter table longwatch.calls add column newer text`;
    await lw.db`insert into longwatch.migrations (version) select max(version) + 1 from longwatch.migrations`;
    migrated.open();

    const job = await until(async () => ((now) => now.status !== 'running' && now)(await lw.client.getJob(id)));
    assert.deepEqual([job.status, job.output, pay.runs.length], ['completed', 'Paid.', 1]);
    await assert.rejects(lw.deploy(), { code: 'schema_too_new' });
  });
});
