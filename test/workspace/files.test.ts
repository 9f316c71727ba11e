import assert from 'node:assert/strict';
import fc from 'fast-check';
import { filesIn } from '../../activities/workspace/local/disk.js';
import { WorkingCopy } from '../../activities/workspace/working-copy.js';
import { saveScan } from '../../activities/workspace/save-scan.js';
import { OutcomeUnknown } from '../../core/kernel/base/errors.js';
import { differences } from '../../core/workspace/tree.js';
import { prepareWorkspace } from '../../core/workspace/config.js';
import { readFiles, readTree } from '../../store/workspace/files.js';
import { lockWorkspace } from '../../store/workspace/workspaces.js';
import { check } from '../support/properties.js';
import { tempFolder } from '../support/cleanup.js';
import { gate } from '../support/until.js';
import { bareJob } from './helpers.js';
import { anyTree } from './trees.js';
import { skipOnPglite } from '../support/skip.js';

describe('saving a folder (real Postgres)', () => {
  it('gives back the tree that was saved, whatever was saved before', async () => {
    const { db, id } = await bareJob(true);
    const limits = prepareWorkspace(true);
    const [sourceFiles, copyFiles] = [filesIn(tempFolder()), filesIn(tempFolder())];
    const [source, copy] = [new WorkingCopy(sourceFiles, limits), new WorkingCopy(copyFiles, limits)];
    const trees = anyTree(
      ['NULL', '{"\\,}', ' -\n', '😀'],
      fc.uint8Array().map((bytes) => Buffer.from(bytes)),
    );

    await check(
      fc.asyncProperty(trees, async (tree) => {
        const base = new Map(source.base);
        assert.deepEqual(await source.load(tree, async (paths) => paths.map((path) => tree.get(path))), []);
        const scan = await Object.assign(new WorkingCopy(sourceFiles, limits), { base }).scan();
        await db.begin(async (sql) => saveScan(sql, await lockWorkspace(sql, id, 10_000), { base, scan, limits }));
        await copy.load(await readTree(db, id), (paths) => readFiles(db, id, paths));

        assert.deepEqual(differences((await new WorkingCopy(copyFiles, limits).scan()).found, tree), []);
        assert.equal((await copy.scan()).changed.size, 0);
      }),
      30,
    );
  });
});

describe('file tools (real Postgres)', () => {
  it('write, read, edit, list and delete, and say what is wrong', async () => {
    const job = await bareJob(true);
    const { use } = await job.worker();

    await use('write', { path: './a//b.txt', content: 'one\ntwo\ntwo\n', executable: true });
    await use('write', { path: 'a0', content: 'AP8=', encoding: 'base64' });
    await use('edit', { path: 'a/b.txt', oldText: 'one', newText: '$&' });
    assert.equal(await use('read', { path: 'a/b.txt', lines: 2 }), '$&\ntwo\n');
    assert.equal(await use('read', { path: 'a0', encoding: 'base64' }), 'AP8=');
    assert.equal(await use('list', {}), 'a/\na0 (2 bytes)');
    assert.equal(await use('list', { path: 'a' }), 'a/b.txt (11 bytes, executable)');
    for (const [tool, args, message] of [
      ['edit', { path: 'a/b.txt', oldText: 'two', newText: '' }, /2 times/],
      ['edit', { path: 'a/b.txt', oldText: 'three', newText: '' }, /is not in/],
      ['read', { path: 'a0' }, /is binary/],
      ['read', { path: 'a' }, /is a folder/],
      ['read', { path: 'gone' }, /there is no "gone"/],
      ['write', { path: 'a0/x', content: '' }, /"a0" is a file/],
      ['write', { path: 'x', content: 'not base64!', encoding: 'base64' }, /not base64/],
      ['delete', { path: 'a' }, /not empty/],
      ['delete', { path: '.', recursive: true }, /cannot be deleted/],
    ])
      await assert.rejects(use(tool, args), message);

    await use('delete', { path: 'a', recursive: true });
    assert.equal(await use('list', { recursive: true }), 'a0 (2 bytes)');
  });

  it('refuse what is over a limit, and keep what was saved', async () => {
    const job = await bareJob({ maxFileBytes: 10, maxTotalBytes: 15, maxFiles: 3 });
    const { use } = await job.worker();
    await use('write', { path: 'a', content: '1234567890' });

    await assert.rejects(use('edit', { path: 'a', oldText: '1', newText: '11' }), /11 bytes, and the limit is 10/);
    await assert.rejects(use('write', { path: 'b', content: '123456' }), /limit of 15 bytes/);
    await assert.rejects(use('write', { path: 'b/c/d', content: '' }), /limit of 3 files/);

    assert.deepEqual(await job.saved(), { a: '1234567890' });
  });

  it('lose no edit that is made side by side on two workers, and apply a repeated one once', async () => {
    const job = await bareJob(true);
    const workers = [await job.worker(), await job.worker()];
    await workers[0].use('write', { path: 'f', content: '.' });
    const calls = await Promise.all(['a', 'b', 'c', 'd'].map(async (letter) => [letter, await job.newCall('edit')]));

    await Promise.all(
      workers.flatMap(({ use }) =>
        calls.map(([letter, id]) => use('edit', { path: 'f', oldText: '.', newText: `${letter}.` }, id)),
      ),
    );

    assert.equal((await job.saved()).f.split('').sort().join(''), '.abcd');
  });

  it('change nothing for a call that was given up on', async () => {
    const job = await bareJob({ shell: true });
    const { use } = await job.worker();
    const late = await job.newCall('write');
    await job.db`update longwatch.calls set result = '{"status":"unknown","text":""}' where id = ${late}`;

    await assert.rejects(use('write', { path: 'f', content: 'late' }, late), OutcomeUnknown);
    await assert.rejects(use('shell', { command: 'touch f' }, late), /was not run/);

    assert.deepEqual(await job.saved(), {});
  });

  it('are not locked out for ever by a worker that froze in a transaction', async function () {
    const job = await bareJob(true);
    // PGlite has one session, which such a worker keeps.
    await skipOnPglite(this);
    const { use } = await job.worker();
    const [locked, thaw] = [gate(), gate()];
    const frozen = job.db.begin(async (sql) => {
      await lockWorkspace(sql, job.id, 200);
      locked.open();
      await thaw.opened;
    });
    const failed = assert.rejects(frozen);
    await locked.opened;

    assert.match(await use('write', { path: 'f', content: 'x' }), /^Wrote/);

    thaw.open();
    await failed;
  });
});
