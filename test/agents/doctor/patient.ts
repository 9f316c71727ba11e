// A Postgres of these tests' own, and ways to make it ill.
import { appendFileSync, mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import postgres from 'postgres';
import { createCluster } from '../../../workers/local/postgres/cluster.js';
import { prepareDataDir } from '../../../workers/local/data-dir.js';
import { Ports } from '../../../workers/local/ports.js';
import { chooseEngine } from '../../../workers/local/postgres/choose-engine.js';
import { startPostgres } from '../../../workers/local/postgres/start.js';
import { Supervisor } from '../../../workers/local/supervisor.js';
import { afterTest } from '../../support/cleanup.js';
import { cleanEnv } from '../../support/servers.js';
import { until } from '../../support/until.js';
import { skipWithout } from '../../support/skip.js';

/** Three of the connections are for superusers. */
export const USABLE = 15;
const SETTINGS = [
  `max_connections = ${USABLE + 3}`,
  'autovacuum = off',
  'fsync = off',
  'max_prepared_transactions = 1',
];

export const ODD_TABLE = '"Odd ""name""; drop table accounts; --é"';

export function usePatient() {
  const supervisor = new Supervisor();
  let folder: string;
  let url: string;
  let admin: postgres.Sql;

  before(async function () {
    folder = mkdtempSync(join(tmpdir(), 'longwatch-test-'));
    prepareDataDir(folder);
    const context = { dataDir: folder, env: cleanEnv, progress() {}, supervisor, ports: new Ports(folder, false) };
    const engine = await chooseEngine(context, undefined);
    if (engine.kind === 'pglite') skipWithout(this, 'postgres');
    const cluster = await createCluster(folder, engine.kind, engine.initialize);
    appendFileSync(join(cluster.folder, 'data', 'postgresql.auto.conf'), `${SETTINGS.join('\n')}\n`);
    ({ url } = await startPostgres(context));
    admin = postgres(url, { max: 1, onnotice() {} });
    await admin.unsafe(`
      create role nobody login password 'pw-of-nobody';
      create role watcher login password 'pw-of-watcher' in role pg_monitor`);
  });

  beforeEach(async () => {
    await admin`select pg_terminate_backend(pid) from pg_stat_activity where backend_type = 'client backend' and pid <> pg_backend_pid()`;
    await until(async () => (await clients()) === 1);
    await admin`select pg_drop_replication_slot(slot_name) from pg_replication_slots`;
    await admin.unsafe(`
      drop schema public cascade; create schema public;
      create table accounts (id int primary key, balance int); insert into accounts values (1, 0), (2, 0)`);
  });

  after(async () => {
    await admin?.end({ timeout: 0 });
    await supervisor.stop();
    rmSync(folder, { recursive: true, force: true });
  });

  const clients = async () => (await admin`select from pg_stat_activity where backend_type = 'client backend'`).length;
  const activity = async (pid: number) => (await admin`select * from pg_stat_activity where pid = ${pid}`)[0];
  const urlOf = (role: string) => url.replace(/\/\/.*@/, `//${role}:pw-of-${role}@`);

  async function session(application = 'shop', as = url) {
    const pool = postgres(as, {
      max: 1,
      fetch_types: false,
      onnotice() {},
      connection: { application_name: application },
    });
    afterTest(() => pool.end({ timeout: 0 }));
    const sql = await pool.reserve();
    const [{ pid }] = await sql`select pg_backend_pid() as pid`;
    const run = (text: string) => sql.unsafe(text).execute();
    /** Starts a statement and waits until the server shows it waiting. `ended` gives its error's code, or 'ok'. */
    async function start(text: string, wait: 'Lock' | 'Timeout') {
      const ended = run(text).then(
        () => 'ok',
        (error) => error.code,
      );
      await until(async () => (await activity(pid)).wait_event_type === wait);
      return { pid, ended };
    }
    return { pid, run, start };
  }

  async function idleTransaction(application?: string) {
    const idle = await session(application);
    await idle.run('begin; update accounts set balance = 1 where id = 1');
    return idle;
  }

  /** The second waiter is blocked by the first, not by the root. */
  async function pileUp(application?: string) {
    const root = await idleTransaction(application);
    const first = await (await session()).start('alter table accounts add note text', 'Lock');
    const second = await (await session()).start('select * from accounts', 'Lock');
    return { root, waiters: [first, second] };
  }

  async function counted(text: string) {
    await admin.unsafe(text);
    await admin`select pg_stat_force_next_flush()`;
  }

  return {
    url: () => url,
    urlOf,
    admin: () => admin,
    clients,
    activity,
    session,
    idleTransaction,
    pileUp,
    runaway: async (text = 'select pg_sleep(600)') => (await session()).start(text, 'Timeout'),
    crowd: (count: number, as?: string) => Promise.all(Array.from({ length: count }, () => session('leaky', as))),
    bloat: (table: string) =>
      counted(`create table ${table} as select generate_series(1, 12000) as id; delete from ${table} where id > 1000`),
    async scan(table: string, { isIndexed = false } = {}) {
      await admin.unsafe(`create table ${table} as select generate_series(1, 12000) as id`);
      if (isIndexed) await admin.unsafe(`create index on ${table} (id)`);
      await counted(`select from ${table} where id = 7;`.repeat(60));
    },
    async abandonSlot(name: string) {
      await admin`select pg_create_physical_replication_slot(${name}, true)`;
      await admin`select pg_logical_emit_message(true, 'filler', repeat('x', 100000))`;
    },
    slots: async () => (await admin`select slot_name from pg_replication_slots`.values()).flat(),
  };
}
