import assert from 'node:assert/strict';
import { readFileSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { Client, Connection } from '@temporalio/client';
import { accepts } from '../../workers/local/ports.js';
import type { LocalStack } from '../../workers/local/stack.js';
import { findTemporal } from '../../workers/local/temporal/binary.js';
import { failsWith, runningIn, until, useSandbox } from './helpers.js';

const UNHELPFUL_ENV = { LC_ALL: 'xx_XX.ISO-8859-1', PGDATA: '/nowhere', PGPORT: '1', TEMPORAL_NAMESPACE: 'other' };

async function withClient<T>({ temporalAddress }: LocalStack, use: (client: Client) => Promise<T>): Promise<T> {
  const connection = await Connection.connect({ address: temporalAddress });
  return use(new Client({ connection })).finally(() => connection.close());
}

describe('the local stack', () => {
  const sandbox = useSandbox();
  let dataDir: string;
  let stack: LocalStack;

  before(async function () {
    this.timeout('10m');
    await findTemporal();
    // Longer than the path of a unix socket may be.
    dataDir = join(sandbox.folder(), 'deep '.repeat(25), '.longwatch');
    stack = await sandbox.start(dataDir, UNHELPFUL_ENV, { ui: true });
  });

  it('takes workflows with our search attributes as soon as it has started', async () => {
    const searchAttributes = { LongwatchAgent: ['triage'], LongwatchUser: ['ada'], LongwatchStatus: ['running'] };
    await withClient(stack, ({ workflow }) =>
      workflow.start('job', { workflowId: 'kept', taskQueue: 'none', searchAttributes }),
    );
  });

  it('serves Temporal UI', async () => {
    const namespace = `${stack.temporalUiUrl}/api/v1/namespaces/default`;
    await until('the UI shows the namespace', async () => (await fetch(namespace)).ok);
  });

  it('serves a UTF8 database on loopback, to those with the password', async () => {
    const [row] = await sandbox.connect(stack.databaseUrl)`show server_encoding`;
    assert.equal(row?.server_encoding, 'UTF8');
    assert.equal(new URL(stack.databaseUrl).hostname, '127.0.0.1');
    await assert.rejects(sandbox.connect(stack.databaseUrl, { password: 'wrong' })`select 1`, { code: '28P01' });
  });

  it('keeps its folder from other users and from git', () => {
    assert.equal(statSync(dataDir).mode & 0o066, 0);
    assert.equal(statSync(join(dataDir, 'postgres', 'password')).mode & 0o777, 0o600);
    assert.equal(statSync(join(dataDir, '..', '..')).mode & 0o777, 0o700);
    assert.equal(readFileSync(join(dataDir, '.gitignore'), 'utf8'), '*\n');
  });

  it('refuses a second stack on its folder, naming the pid, and is not harmed', async () => {
    await assert.rejects(sandbox.start(dataDir, {}), failsWith('data_dir_in_use', new RegExp(`pid ${process.pid}\\b`)));
    assert.equal(runningIn(dataDir).length, 2);
  });

  it('comes back with its data, on the same ports, after both servers are killed', async () => {
    await sandbox.connect(stack.databaseUrl)`create table kept as select 'a row' as text`;
    const killed = stack;
    for (const { pid } of runningIn(dataDir)) process.kill(pid, 'SIGKILL');
    assert.match((await killed.failure).message, /was ended by SIGKILL/);
    await killed.stop();

    stack = await sandbox.start(dataDir, {}, { ui: true });
    assert.equal(stack.databaseUrl, killed.databaseUrl);
    assert.equal(stack.temporalAddress, killed.temporalAddress);
    assert.equal(stack.temporalUiUrl, killed.temporalUiUrl);
    assert.equal((await sandbox.connect(stack.databaseUrl)`select text from kept`)[0]?.text, 'a row');
    assert.equal(
      (await withClient(stack, ({ workflow }) => workflow.getHandle('kept').describe())).status.name,
      'RUNNING',
    );
  });

  it('ends both servers when stopped, however often, and does not call that a failure', async () => {
    await Promise.all([stack.stop(), stack.stop()]);
    await stack.stop();
    assert.deepEqual(runningIn(dataDir), []);
    assert.equal(await accepts(Number(new URL(stack.databaseUrl).port)), false);
    assert.equal(await Promise.race([stack.failure, Promise.resolve('no failure')]), 'no failure');
  });
});
