import assert from 'node:assert/strict';
import { once } from 'node:events';
import { existsSync, mkdirSync, readdirSync, rmSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:net';
import { join } from 'node:path';
import { mock } from 'node:test';
import { findInstalledPostgres } from '../../workers/local/postgres/binary.js';
import { anyFreePort, Ports } from '../../workers/local/ports.js';
import { envWith, failsWith, fakeProgram, NO_POSTGRES, NO_TEMPORAL, runningIn, useSandbox } from './helpers.js';

describe('starting the local stack', () => {
  const sandbox = useSandbox();

  function folderWithDatabase(kind: string, major: number): string {
    const dataDir = sandbox.folder();
    const cluster = join(dataDir, 'postgres');
    mkdirSync(join(cluster, 'data'), { recursive: true });
    writeFileSync(join(cluster, 'origin.json'), JSON.stringify({ kind }));
    writeFileSync(join(cluster, 'password'), 'secret');
    writeFileSync(join(cluster, 'data', 'PG_VERSION'), `${major}\n`);
    return dataDir;
  }

  it('starts nothing when both servers are named in the environment', async () => {
    const dataDir = sandbox.folder();
    const stack = await sandbox.start(dataDir, { ...NO_TEMPORAL, ...NO_POSTGRES });
    assert.deepEqual(
      [stack.temporalAddress, stack.temporalUiUrl, stack.databaseUrl, stack.postgres],
      [NO_TEMPORAL.TEMPORAL_ADDRESS, null, NO_POSTGRES.DATABASE_URL, 'external'],
    );
    assert.deepEqual(readdirSync(join(dataDir, 'processes')), []);
  });

  it('says when the data folder cannot be made', async () => {
    const file = join(sandbox.folder(), 'file');
    writeFileSync(file, '');
    await assert.rejects(sandbox.start(file, {}), failsWith('data_dir_unusable', /cannot be the data folder/));
  });

  it('says why Temporal did not start, leaves no process and frees the folder', async () => {
    const dataDir = sandbox.folder();
    const failing = sandbox.start(dataDir, {}, { temporalArgs: ['--no-such-flag'] });
    await assert.rejects(failing, failsWith('temporal_failed', /no-such-flag.*temporal\.log/));
    assert.deepEqual(runningIn(dataDir), []);
    await sandbox.start(dataDir, { ...NO_TEMPORAL, ...NO_POSTGRES });
  });

  it('discards the database file of a Temporal whose first start failed, but never one that has served', async () => {
    const dataDir = sandbox.folder();
    const database = join(dataDir, 'temporal', 'temporal.db');
    const start = (script: string) =>
      sandbox.start(dataDir, { ...NO_POSTGRES, PATH: fakeProgram(sandbox.folder(), 'temporal', script) });
    await assert.rejects(start(`touch '${database}'; exit 1`));
    await assert.rejects(start('exit 1'));
    assert.equal(existsSync(database), false);

    rmSync(join(dataDir, 'temporal', 'unfinished'));
    writeFileSync(database, 'served');
    await assert.rejects(start('exit 1'));
    await assert.rejects(start('exit 1'));
    assert.equal(existsSync(database), true);
  });

  it('gives up on a server that keeps finding its port taken', async () => {
    const PATH = fakeProgram(sandbox.folder(), 'temporal', 'echo "bind: address already in use"; exit 1');
    await assert.rejects(
      sandbox.start(sandbox.folder(), { ...NO_POSTGRES, PATH }),
      failsWith('port_in_use', /Temporal/),
    );
  });

  it("takes Temporal's crash at its listener for a taken port, though the port is free again", async () => {
    const crash = [
      'panic: runtime error: invalid memory address or nil pointer dereference',
      'go.temporal.io/server/service/frontend.NewHTTPAPIServer',
    ];
    const PATH = fakeProgram(sandbox.folder(), 'temporal', `echo "${crash.join('\n')}"; exit 2`);
    await assert.rejects(
      sandbox.start(sandbox.folder(), { ...NO_POSTGRES, PATH }),
      failsWith('port_in_use', /3 times in a row/),
    );
  });

  it('starts two stacks at once that both want the same ports', async () => {
    const port = await anyFreePort();
    const start = () => sandbox.start(sandbox.folder(), NO_POSTGRES);
    // Each has found the port free before either Temporal binds it, as two processes would.
    const { value: choose } = Object.getOwnPropertyDescriptor(Ports.prototype, 'choose');
    let chosen = 0;
    Ports.prototype.choose = function (name) {
      return name === 'temporal' && ++chosen <= 2 ? Promise.resolve(port) : choose.call(this, name);
    };

    const stacks = await Promise.all([start(), start()]).finally(() => (Ports.prototype.choose = choose));

    assert.notEqual(stacks[0].temporalAddress, stacks[1].temporalAddress);
  });

  it('does not take another Temporal for its own because something listens on its HTTP port', async () => {
    const other = await sandbox.start(sandbox.folder(), NO_POSTGRES);
    // Like Temporal's CLI when it checks that the port is free, this listens and answers nothing.
    const loser = join(sandbox.folder(), 'loser.cjs');
    writeFileSync(
      loser,
      `let connections = 0;
      require('node:net').createServer((socket) => {
        socket.destroy();
        if (++connections === 2) (console.log('bind: address already in use'), process.exit(1));
      }).listen(process.argv[process.argv.indexOf('--http-port') + 1], '127.0.0.1');`,
    );
    const PATH = fakeProgram(sandbox.folder(), 'temporal', `exec '${process.execPath}' '${loser}' "$@"`);
    const choose = mock.method(Ports.prototype, 'choose', async () => Number(other.temporalAddress.split(':')[1]));

    const starting = sandbox.start(sandbox.folder(), { ...NO_POSTGRES, PATH }).finally(() => choose.mock.restore());

    await assert.rejects(starting, failsWith('port_in_use', /Temporal/));
  });

  it("moves to a free port when last time's is taken", async () => {
    const dataDir = sandbox.folder();
    const taken = await anyFreePort();
    writeFileSync(join(dataDir, 'ports.json'), JSON.stringify({ postgres: taken }));
    const squatter = createServer().listen(taken, '127.0.0.1');
    await once(squatter, 'listening');
    assert.notEqual(await new Ports(dataDir, false).choose('postgres').finally(() => squatter.close()), taken);
  });

  for (const kind of ['installed', 'conda', 'pglite']) {
    it(`refuses to replace a database whose ${kind} Postgres is gone`, async () => {
      const env = { ...NO_TEMPORAL, PATH: '', MAMBA_EXE: undefined, CONDA_EXE: undefined };
      await assert.rejects(
        sandbox.start(folderWithDatabase(kind, 99), env),
        failsWith('data_dir_unusable', /Postgres 99.*or delete/),
      );
    });
  }

  it('refuses to replace a database whose files are missing', async () => {
    const dataDir = folderWithDatabase('pglite', 18);
    rmSync(join(dataDir, 'postgres', 'data'), { recursive: true });
    await assert.rejects(sandbox.start(dataDir, NO_TEMPORAL), failsWith('data_dir_unusable', /PG_VERSION is missing/));
  });

  it('passes over a Postgres that is too old, or that lacks its server or initdb', async () => {
    const install = (version: string, ...programs: string[]) => {
      const bin = sandbox.folder();
      for (const name of programs) fakeProgram(bin, name, `echo '${name} (PostgreSQL) ${version}'`);
      return bin;
    };
    const PATH = [
      install('14.9', 'postgres', 'initdb'),
      install('17.2', 'psql', 'initdb'),
      install('18.1', 'postgres'),
      install('16.4 (Homebrew)', 'postgres', 'initdb'),
    ].join(':');
    assert.equal((await findInstalledPostgres(envWith({ PATH }), {}))?.major, 16);
  });
});
