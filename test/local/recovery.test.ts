import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { existsSync, mkdirSync, readdirSync } from 'node:fs';
import { join } from 'node:path';
import { readJson, writeJson } from '../../workers/local/files.js';
import { identify, isRunning, ProcessIdentity, findByPs } from '../../activities/kernel/processes/table.js';
import { failsWith, kill, NO_POSTGRES, NO_TEMPORAL, runningIn, until, useSandbox } from './helpers.js';
import { skipOnPglite, skipWithout } from '../support/skip.js';

const NOTHING = { ...NO_TEMPORAL, ...NO_POSTGRES };

function watchdogsOf(parent: number | undefined): number[] {
  return execFileSync('ps', ['-A', '-ww', '-o', 'pid=', '-o', 'ppid=', '-o', 'args='], { encoding: 'utf8' })
    .split('\n')
    .map((line) => line.trim().split(/\s+/))
    .filter(([, ppid, ...args]) => Number(ppid) === parent && args.includes('longwatch-watchdog'))
    .map(([pid]) => Number(pid));
}

describe('the local stack after its owner dies', () => {
  const sandbox = useSandbox();

  describe('with a database', () => {
    let dataDir: string;
    before(() => void (dataDir = sandbox.folder()));

    it('ends the orphans of a killed predecessor, and keeps its data', async function () {
      if (!existsSync('/bin/ps')) skipWithout(this, 'ps');
      const predecessor = sandbox.run('run-stack.ts', [dataDir], NO_TEMPORAL);
      await sandbox.connect(await predecessor.nextLine())`create table kept as select 'a row' as text`;
      await assert.rejects(
        sandbox.start(dataDir, NOTHING),
        failsWith('data_dir_in_use', new RegExp(`pid ${predecessor.child.pid}\\b`)),
      );
      for (const pid of watchdogsOf(predecessor.child.pid)) process.kill(pid, 'SIGKILL');
      await kill(predecessor.child);
      const orphans = runningIn(dataDir);
      assert.equal(orphans.length, 1);

      const stack = await sandbox.start(dataDir, NO_TEMPORAL);
      assert.deepEqual(orphans.filter(isRunning), []);
      assert.equal((await sandbox.connect(stack.databaseUrl)`select text from kept`)[0]?.text, 'a row');
      await stack.stop();
    });

    it('shields the servers from Ctrl-C, and ends them when the owner exits without stopping them', async () => {
      const owner = sandbox.run('run-stack.ts', [dataDir], NO_TEMPORAL);
      await owner.nextLine();
      assert.ok(owner.child.pid);
      process.kill(-owner.child.pid, 'SIGINT');
      assert.equal(await owner.nextLine(), 'still answers');
      await until('the servers have ended', () => runningIn(dataDir).length === 0);
    });
  });

  it('creates the database afresh after initdb was killed half-way', async function () {
    await skipOnPglite(this);
    const dataDir = sandbox.folder();
    const cutShort = assert.rejects(
      sandbox.start(dataDir, NO_TEMPORAL),
      failsWith('postgres_failed', /initdb was ended by SIGKILL/),
    );
    const drafts = () => readdirSync(dataDir).filter((name) => name.startsWith('postgres.draft'));
    await until('initdb has written', () =>
      drafts().some((draft) => existsSync(join(dataDir, draft, 'data', 'PG_VERSION'))),
    );
    const initdb = readJson(join(dataDir, 'processes', 'initdb.json'), ProcessIdentity);
    assert.ok(initdb);
    process.kill(-initdb.pid, 'SIGKILL');
    await cutShort;

    const stack = await sandbox.start(dataDir, NO_TEMPORAL);
    await sandbox.connect(stack.databaseUrl)`select 1`;
    assert.deepEqual(drafts(), []);
  });

  it('neither ends nor waits for a process that merely has a recorded pid', async () => {
    const bystander = sandbox.run('run-stack.ts', [sandbox.folder()], NOTHING);
    await bystander.nextLine();
    const identity = identify(bystander.child.pid ?? 0);
    assert.ok(identity);
    const dataDir = sandbox.folder();
    for (const folder of ['lock', 'processes']) {
      mkdirSync(join(dataDir, folder));
      writeJson(join(dataDir, folder, 'temporal.json'), { ...identity, started: 'long ago' });
    }
    await sandbox.start(dataDir, NOTHING);
    assert.ok(isRunning(identity));
  });

  it("gives a dead owner's folder to exactly one of several successors", async () => {
    const dataDir = sandbox.folder();
    const owner = sandbox.run('run-stack.ts', [dataDir], NOTHING);
    await owner.nextLine();
    await kill(owner.child);
    const successors = [1, 2, 3].map(() => sandbox.run('run-stack.ts', [dataDir], NOTHING).nextLine());
    assert.deepEqual((await Promise.all(successors)).toSorted(), [
      'data_dir_in_use',
      'data_dir_in_use',
      NO_POSTGRES.DATABASE_URL,
    ]);
  });

  it('tells a live process from a dead one by ps, as on macOS', async function () {
    if (!existsSync('/bin/ps')) skipWithout(this, 'ps');
    assert.match(findByPs(process.pid)?.started ?? '', /\d\d:\d\d:\d\d \d{4}$/);
    const { child } = sandbox.run('run-stack.ts', [sandbox.folder()], NOTHING);
    await kill(child);
    assert.equal(findByPs(child.pid ?? 0), undefined);
  });
});
