import assert from 'node:assert/strict';
import { join } from 'node:path';
import { createCluster, findCluster } from '../../workers/local/postgres/cluster.js';
import { logFile, prepareDataDir } from '../../workers/local/data-dir.js';
import { PGLITE_MAJOR, pgliteEngine } from '../../workers/local/pglite/engine.js';
import { Ports } from '../../workers/local/ports.js';
import type { LocalStack } from '../../workers/local/stack.js';
import { Supervisor } from '../../workers/local/supervisor.js';
import { failsWith, kill, NO_TEMPORAL, runningIn, until, useSandbox } from './helpers.js';

describe('PGlite as the local database', () => {
  const sandbox = useSandbox();
  const warnings: string[] = [];
  let dataDir: string;
  let stack: LocalStack;
  const connect = (options?: Parameters<typeof sandbox.connect>[1]) => sandbox.connect(stack.databaseUrl, options);
  const notes = async () => (await connect()`select text from notes order by text`.values()).flat();

  before(async () => {
    dataDir = join(sandbox.folder(), 'data');
    prepareDataDir(dataDir);
    // Made directly, because a machine that has a real Postgres would choose that.
    const context = { dataDir, env: {}, progress() {}, supervisor: new Supervisor(), ports: new Ports(dataDir, false) };
    await createCluster(dataDir, 'pglite', pgliteEngine(context, undefined).initialize);
    stack = await sandbox.start(dataDir, NO_TEMPORAL, { progress: (line) => warnings.push(line) });
    await connect()`create table notes (text text primary key)`;
  });

  beforeEach(() => connect()`truncate notes`);

  it('stays the database of a folder that it made, and says that it is the last resort', () => {
    assert.equal(stack.postgres, 'pglite');
    assert.equal(findCluster(dataDir)?.major, PGLITE_MAJOR);
    assert.match(warnings.join('\n'), /PGlite, the last resort/);
  });

  it('refuses a wrong password', async () => {
    await assert.rejects(connect({ password: 'wrong' })`select 1`, { code: '28P01' });
  });

  it('keeps the transactions, statements and errors of many connections apart', async () => {
    const pools = [connect({ max: 4 }), connect({ max: 4, prepare: false }), connect({ max: 1 })];
    const work = pools.flatMap((sql, pool) =>
      Array.from({ length: 15 }, async (_, index) => {
        const text = `${pool}-${index}`;
        const written = sql.begin(async (tx) => {
          await tx`insert into notes values (${text})`;
          assert.deepEqual([...(await tx`select ${text}::text as text`)], [{ text }]);
          if (index % 3 === 0) await tx`insert into notes values (${text})`;
        });
        await Promise.all([
          index % 3 === 0 ? assert.rejects(written, { code: '23505' }) : written,
          assert.rejects(sql`select ${index}::int from nowhere`, { code: '42P01' }),
          assert.rejects(sql`select ${index}::int / 0`, { code: '22012' }),
          sql`select ${index}::int + 1 as next`.then(([row]) => assert.equal(row?.next, index + 1)),
        ]);
        return index % 3 === 0 ? [] : [text];
      }),
    );
    const committed = (await Promise.all(work)).flat();
    assert.deepEqual(new Set(await notes()), new Set(committed));
  });

  it('rolls back for a process that is killed in mid-transaction, and serves those that waited', async () => {
    const holder = sandbox.run('hold-transaction.ts', [stack.databaseUrl]);
    await holder.nextLine();
    const waiting = connect()`insert into notes values ('waited')`.execute();
    await kill(holder.child);
    await waiting;
    assert.deepEqual(await notes(), ['waited']);
  });

  it('delivers a notification to a listener after another has stopped listening', async () => {
    const heard: string[] = [];
    await connect().listen('hints', (payload) => void heard.push(payload));
    const other = await connect().listen('hints', () => {});
    await other.unlisten();
    await connect().begin((sql) => sql`select pg_notify('hints', 'wake up')`);
    await until('the notification arrives', () => heard.includes('wake up'));
  });

  it('gives each connection its own settings', async () => {
    const [atLogin, bySet, plain] = [connect({ connection: { search_path: 'one' } }), connect({ max: 1 }), connect()];
    await bySet`set search_path = two`;
    const paths = await Promise.all([atLogin, bySet, plain].map((sql) => sql`show search_path`.values()));
    assert.deepEqual(paths.flat(2), ['one', 'two', 'public']);
  });

  it("lets no connection set a timeout that would end everyone's session", async () => {
    const sql = connect({ max: 1, connection: { idle_in_transaction_session_timeout: 1 } });
    await sql.begin(async (tx) => {
      await tx`set local transaction_timeout = '1h'`;
      const timeouts = [tx`show idle_in_transaction_session_timeout`.values(), tx`show transaction_timeout`.values()];
      assert.deepEqual((await Promise.all(timeouts)).flat(2), ['0', '0']);
    });
  });

  it('carries values that span many packets', async () => {
    const text = 'é'.repeat(1_000_000);
    assert.equal((await connect()`select ${text}::text as text`)[0]?.text, text);
  });

  it('refuses COPY FROM STDIN, and goes on serving', async () => {
    await assert.rejects(connect({ max: 1 }).unsafe('copy notes from stdin'));
    assert.deepEqual(await notes(), []);
  });

  it('reports being killed, and keeps what was committed', async () => {
    await connect()`insert into notes values ('committed')`;
    for (const { pid } of runningIn(dataDir)) process.kill(pid, 'SIGKILL');
    const failure = await stack.failure;
    failsWith('postgres_failed', /SIGKILL/)(failure);
    assert.ok(failure.message.includes(logFile(dataDir, 'postgres')));
    await stack.stop();

    stack = await sandbox.start(dataDir, NO_TEMPORAL);
    assert.deepEqual(await notes(), ['committed']);
  });
});
