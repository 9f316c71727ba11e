import assert from 'node:assert/strict';
import { cpSync, readdirSync, readFileSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { createClient } from '../../../client/index.js';
import { PACKAGE_ROOT } from '../../../client/kernel/base/package.js';
import type { Database } from '../../../store/kernel/base/database.js';
import { migrate } from '../../../store/kernel/base/migrate.js';
import { checkPostgres } from '../../../workers/operations/postgres.js';
import { ownPostgres, pool, serversAt } from '../../support/deployment.js';
import { afterTest, tempFolder } from '../../support/cleanup.js';
import { desk } from '../../support/longwatch.js';
import { sharedServers } from '../../support/servers.js';

const folder = join(PACKAGE_ROOT, 'store', 'migrations');
const files = readdirSync(folder).toSorted();
const ADDITIVE = { 'memo.additive': 'alter table longwatch.jobs add column memo text' };
const BREAKING = { rename: 'alter table longwatch.jobs rename column paused to held' };

/** A copy of this build, with more migrations. */
async function newerBuild(migrations: Record<string, string>) {
  const root = tempFolder();
  for (const name of ['dist', 'package.json']) cpSync(join(PACKAGE_ROOT, name), join(root, name), { recursive: true });
  symlinkSync(join(PACKAGE_ROOT, 'node_modules'), join(root, 'node_modules'));
  for (const [index, [name, text]] of Object.entries(migrations).entries()) {
    const version = String(files.length + index + 1).padStart(3, '0');
    writeFileSync(join(root, 'dist', 'store', 'migrations', `${version}_${name}.sql`), text);
  }
  const load = (file: string) => import(pathToFileURL(join(root, 'dist', file)).href);
  const [client, setup] = await Promise.all([load('client/index.js'), load('client/kernel/base/database.js')]);
  return {
    migrate: (env: NodeJS.ProcessEnv) => setup.migrateDatabase({ env }),
    clientOn(env: NodeJS.ProcessEnv) {
      const opened = client.createClient({ env });
      afterTest(() => opened.close());
      return opened;
    },
  };
}

/** What a build that knows only this schema relies on, and what could make one of its writes fail. */
async function describeSchema(db: Database) {
  return [
    ...(await db`
      select table_name as owner, concat_ws(' ', table_name, column_name, udt_name, is_nullable, column_default) as text,
        is_nullable = 'NO' and column_default is null and is_identity = 'NO' and is_generated = 'NEVER' as restricts
      from information_schema.columns where table_schema = 'longwatch'`),
    ...(await db`
      select t.relname as owner, t.relname || ' ' || pg_get_constraintdef(c.oid) as text, true as restricts
      from pg_constraint c join pg_class t on t.oid = case c.contype when 'f' then c.confrelid else c.conrelid end
      where c.connamespace = 'longwatch'::regnamespace and c.contype <> 'n' and c.confdeltype not in ('c', 'n')`),
    ...(await db`
      select tablename as owner, indexdef as text, true as restricts
      from pg_indexes where schemaname = 'longwatch' and indexdef like 'CREATE UNIQUE%'`),
  ];
}

describe('builds with different schemas on one database (scripted model)', () => {
  const postgres = ownPostgres();
  const emptyServers = async () => ({ ...(await sharedServers()).env, DATABASE_URL: await postgres.emptyDatabase() });
  const running = async () => desk(['Done.'], {}, {}, serversAt(await emptyServers()));

  it('lets an older worker run and restart after a newer client has added to the schema', async () => {
    const lw = await running();
    const client = (await newerBuild(ADDITIVE)).clientOn(lw.env);

    const { id } = await client.startJob({ agent: 'desk', prompt: 'Go.' });
    assert.equal((await client.waitForJob(id)).output, 'Done.');
    assert.deepEqual([...(await lw.db`select memo from longwatch.jobs`)], [{ memo: null }]);

    await lw.worker.stop();
    await lw.deploy();
    assert.equal((await lw.ended(await lw.start())).output, 'Done.');
    const { findings, agents } = await checkPostgres({ env: lw.env });
    assert.deepEqual([findings.find(({ check }) => check === 'schema').status, agents.length], ['ok', 1]);
  });

  it('leaves a breaking migration to a worker or `migrate`, and only then refuses the older build', async () => {
    const lw = await running();
    const newer = await newerBuild({ ...ADDITIVE, ...BREAKING });
    const client = newer.clientOn(lw.env);

    await assert.rejects(client.listJobs(), { code: 'schema_behind', message: /_rename\.sql.*longwatch migrate/ });
    await lw.worker.stop();
    const worker = await lw.deploy();
    assert.equal((await lw.ended(await lw.start())).output, 'Done.');
    await worker.stop();

    assert.equal((await newer.migrate(lw.env)).length, 2);
    assert.equal((await client.listJobs()).items.length, 1);
    await assert.rejects(lw.deploy(), { code: 'schema_too_new' });
  });

  it('lets a client set up an empty database', async () => {
    const client = createClient({ env: await emptyServers() });
    afterTest(() => client.close());

    assert.deepEqual((await client.listJobs()).items, []);
  });

  it('keeps the version that the first release reads at 16, the highest that it accepts', async () => {
    const db = pool(await postgres.emptyDatabase());
    await migrate(db);

    assert.deepEqual([...(await db`select max(version) from longwatch.migrations`)], [{ max: 16 }]);
  });

  it('marks as additive only migrations that take nothing away and restrict no existing table', async () => {
    const db = pool(await postgres.emptyDatabase());
    await db`create schema longwatch`;
    async function breakagesOf(migration: string) {
      const before = await describeSchema(db);
      await db.unsafe(migration);
      const after = await describeSchema(db);
      const lost = before.filter((old) => !after.some(({ text }) => text === old.text));
      const added = after.filter((now) => !before.some(({ text }) => text === now.text));
      const imposed = added.filter((now) => now.restricts && before.some(({ owner }) => owner === now.owner));
      return [...lost, ...imposed].map(({ text }) => text);
    }

    for (const file of files) {
      const migration = readFileSync(join(folder, file), 'utf8');
      if (file.endsWith('.additive.sql')) assert.deepEqual(await breakagesOf(migration), [], file);
      else await db.unsafe(migration);
    }
    assert.deepEqual(await breakagesOf(ADDITIVE['memo.additive']), []);
    for (const migration of [
      BREAKING.rename,
      'alter table longwatch.jobs add column needed text not null',
      'create unique index on longwatch.jobs (agent)',
      'create table longwatch.memos (job_id text references longwatch.jobs)',
    ])
      assert.notDeepEqual(await breakagesOf(migration), [], migration);
  });
});
