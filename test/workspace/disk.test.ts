import assert from 'node:assert/strict';
import { execFileSync, spawn, spawnSync } from 'node:child_process';
import { once } from 'node:events';
import {
  chmodSync,
  existsSync,
  mkdirSync,
  readdirSync,
  renameSync,
  symlinkSync,
  utimesSync,
  writeFileSync,
} from 'node:fs';
import fs from 'node:fs/promises';
import { syncBuiltinESMExports } from 'node:module';
import { join } from 'node:path';
import { canPinFolders, filesIn } from '../../activities/workspace/local/disk.js';
import { WorkingCopy } from '../../activities/workspace/working-copy.js';
import { listByPs } from '../../activities/kernel/processes/table.js';
import { listAbandoned, makeTempDir, removeTempDir } from '../../activities/workspace/local/temp-dir.js';
import { differences, fileOf, folderAt } from '../../core/workspace/tree.js';
import { prepareWorkspace } from '../../core/workspace/config.js';
import { afterTest, tempFolder } from '../support/cleanup.js';
import { folderWith } from '../support/folders.js';
import { skipWithout } from '../support/skip.js';

const limits = prepareWorkspace(true);
const treeOf = (...files) => new Map(files.map((file) => [file.path, file]));
const load = (workingCopy, tree) => workingCopy.load(tree, async (paths) => paths.map((path) => tree.get(path)));

const textsIn = ({ changed }) =>
  [...changed.values()].filter(({ kind }) => kind === 'file').map(({ content }) => String(content));

/** Runs `act` once the nth call that looks up a path has finished. The calls are real. Returns a function that undoes this. */
function afterDiskCall(n: number, act: () => void) {
  const real = { lstat: fs.lstat, open: fs.open, readdir: fs.readdir };
  let calls = 0;
  for (const [name, call] of Object.entries(real))
    fs[name] = (...args) => call(...args).finally(() => ++calls === n && act());
  syncBuiltinESMExports();
  return () => (Object.assign(fs, real), syncBuiltinESMExports());
}

/** Runs `work` without root's power to read everything. */
async function unprivileged(work) {
  if (process.getuid() !== 0) return work();
  process.seteuid(65534);
  return work().finally(() => process.seteuid(0));
}

describe("a workspace's local folder", () => {
  it('keeps what was saved of a folder that can no longer be read, and can still be removed', async () => {
    const temp = tempFolder();
    chmodSync(temp, 0o777);
    const tree = treeOf(folderAt('locked'), fileOf('locked/kept', 'file', Buffer.from('x')));

    const { top, scan } = await unprivileged(async () => {
      const tempDir = await makeTempDir({ TMPDIR: temp });
      const workingCopy = new WorkingCopy(filesIn(tempDir.files), limits);
      await load(workingCopy, tree);
      for (const folder of [join(tempDir.files, 'locked'), tempDir.files]) chmodSync(folder, 0);
      return { top: tempDir.top, scan: await workingCopy.scan() };
    });
    await removeTempDir(top);

    assert.deepEqual([differences(scan.found, tree), scan.skipped], [[], ['"locked" (permission denied)']]);
    assert.deepEqual(readdirSync(temp), []);
  });

  it('is neither read nor written through a link that a process swaps in', async function () {
    if (!canPinFolders) skipWithout(this, 'linux');
    const [root, outside] = [tempFolder(), tempFolder()];
    writeFileSync(join(outside, 'secret'), 'secret');
    mkdirSync(join(root, 'real'));
    writeFileSync(join(root, 'real', 'secret'), 'harmless');
    execFileSync('ln', ['-s', outside, join(root, 'link')]);
    const swap = `const { renameSync: mv } = require('fs'); console.log();
      for (;;) for (const name of ['real', 'link']) { mv(name, 'd'); mv('d', name); }`;
    const swapper = spawn(process.execPath, ['-e', swap], { cwd: root });
    afterTest(() => (swapper.kill('SIGKILL'), once(swapper, 'close')));
    await once(swapper.stdout, 'data');

    const read = new Set();
    for (let round = 0; round < 300 || read.size === 0; round++) {
      const workingCopy = new WorkingCopy(filesIn(root), limits);
      for (const text of textsIn(await workingCopy.scan())) read.add(text);
      workingCopy.base = treeOf(folderAt('d'), fileOf('d/secret', 'file', Buffer.from('old')));
      await load(workingCopy, treeOf(folderAt('d'), fileOf('d/secret', 'file', Buffer.from('harmless'))));
    }

    assert.deepEqual([...read], ['harmless']);
    assert.equal(String(execFileSync('cat', [join(outside, 'secret')])), 'secret');
  });

  // The race above seldom hits the moment between two system calls. This tries each such moment in turn.
  it('is not read through a link, whichever step of a scan the swap follows', async function () {
    if (!canPinFolders) skipWithout(this, 'linux');
    const outside = folderWith({ secret: 'secret' });
    const read = new Set();

    for (let step = 1, hasSwapped = true; hasSwapped; step++) {
      const root = folderWith({ 'd/secret': 'harmless' });
      hasSwapped = false;
      const restore = afterDiskCall(step, () => {
        renameSync(join(root, 'd'), join(tempFolder(), 'd'));
        symlinkSync(outside, join(root, 'd'));
        hasSwapped = true;
      });
      const scan = await new WorkingCopy(filesIn(root), limits).scan().finally(restore);
      if (hasSwapped) for (const text of textsIn(scan)) read.add(text);
    }

    assert.deepEqual([...read], ['harmless']);
  });

  it('counts as abandoned once its worker is dead or long silent', async () => {
    const env = { TMPDIR: tempFolder() };
    const [live, silent] = [await makeTempDir(env), await makeTempDir(env)];
    const dead = live.top.replace(`-${process.pid}-`, `-${spawnSync('true').pid}-`);
    const other = join(env.TMPDIR, 'other');
    for (const folder of [dead, other]) mkdirSync(folder);
    for (const folder of [silent.top, other]) utimesSync(folder, 0, 0);

    assert.deepEqual(new Set(await listAbandoned(env)), new Set([dead, silent.top]));
  });

  it('finds its processes without /proc too', async function () {
    if (!existsSync('/bin/ps')) skipWithout(this, 'ps');
    assert.equal((await listByPs()).find(({ pid }) => pid === process.pid).parent, process.ppid);
  });
});
