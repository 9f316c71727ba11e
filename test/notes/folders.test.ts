import assert from 'node:assert/strict';
import { linkSync, mkdirSync, readdirSync, readFileSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import fc from 'fast-check';
import { writeFolder } from '../../cli/kernel/base/write-folder.js';
import { readFolder } from '../../cli/notes/read-folder.js';
import { cleanText } from '../../core/kernel/base/text.js';
import { notePathSchema } from '../../core/notes/paths.js';
import { assertFails, memberShell } from '../cli/helpers.js';
import { tempFolder } from '../support/cleanup.js';
import { folderWith } from '../support/folders.js';
import { installation } from '../support/longwatch.js';
import { toFiles } from './helpers.js';

const read = (...path: string[]) => readFileSync(join(...path), 'utf8');

describe('notes in a folder', () => {
  it('reads files as people save them', async () => {
    const text = '# Café\n\nZoë 🙂\n';
    const utf16 = () => Buffer.from(`\ufeff${text.replaceAll('\n', '\r\n')}`, 'utf16le');
    for (const saved of [`\ufeff${text}`, text.replaceAll('\n', '\r'), utf16(), utf16().swap16()])
      assert.deepEqual((await readFolder(folderWith({ 'Cafe\u0301.MD': saved }))).notes, [{ path: 'Café.md', text }]);
  });

  it('names the file and the line that is not text', async () => {
    for (const [content, line] of [
      [Buffer.from('One\r\n\r\ncaf\xe9\r\n', 'latin1'), 3],
      [Buffer.from('\ufeffOne\n\ud800 two', 'utf16le'), 2],
      [Buffer.from('One', 'utf16le'), 1],
    ] as const) {
      const message = new RegExp(`sub/bad.md, line ${line}: `);
      const [failure] = (await readFolder(folderWith({ 'sub/bad.md': content }))).failures;
      assert.equal(failure.code, 'unreadable_file');
      assert.match(failure.message, message);
    }
    await assert.rejects(readFolder(join(tempFolder(), 'none')), { code: 'unreadable_file' });
  });

  it('loses only the file that is too large, has a bad name or repeats a path', async () => {
    const files = { 'a.md': 'A', 'a.markdown': 'B', 'big.md': 'x'.repeat(300_000), 'b\tc.md': 'C', 'z.md': 'Z' };
    const { notes, failures } = await readFolder(folderWith(files));

    assert.deepEqual(notes, toFiles({ 'a.md': 'B', 'z.md': 'Z' }));
    assert.deepEqual(
      failures.map(({ code }) => code),
      ['invalid_request', 'invalid_request', 'too_large'],
    );
  });

  it('skips what is hidden, not Markdown or a link, and says so', async () => {
    const outside = folderWith({ 'secret.md': '' });
    const root = folderWith({ '.obsidian/a.md': '', 'a.png': '', 'b/c.markdown': 'C' });
    symlinkSync(outside, join(root, 'folder'));
    symlinkSync(join(outside, 'secret.md'), join(root, 'file.md'));

    const { notes, skipped } = await readFolder(root, 'old');

    assert.deepEqual(notes, [{ path: 'old/b/c.md', text: 'C' }]);
    assert.deepEqual(
      skipped.map(({ path, why }) => `${path}: ${why}`),
      ['.obsidian: hidden', 'a.png: not Markdown', 'file.md: a link', 'folder: a link'],
    );
  });

  it('writes nothing if a file differs, unless forced, and leaves one that is only saved another way', async () => {
    const root = folderWith({ 'b.md': 'Mine.', 'CAFE\u0301.md': '\ufeffSame.\r\n' });
    const notes = toFiles({ 'a.md': 'A', 'b.md': 'B', 'café.md': 'Same.\n' });

    await assert.rejects(writeFolder(root, notes), { code: 'already_exists', message: /b\.md.*--force/ });
    assert.equal(readdirSync(root).length, 2);
    assert.deepEqual(await writeFolder(root, notes, { force: true }), { written: 2, unchanged: 1 });
    assert.deepEqual([readdirSync(root).length, read(root, 'b.md')], [3, 'B']);
  });

  it('cannot write outside the folder, even when forced', async () => {
    const outside = folderWith({ 'a.md': 'Mine.' });
    const root = join(outside, 'root');
    mkdirSync(root);
    symlinkSync(outside, join(root, 'up'));
    symlinkSync(join(outside, 'a.md'), join(root, 'soft.md'));
    linkSync(join(outside, 'a.md'), join(root, 'hard.md'));
    const write = (path: string) => writeFolder(root, [{ path, text: 'Theirs.' }], { force: true });

    for (const path of ['up/a.md', 'soft.md']) await assert.rejects(write(path), /is a link/);
    await assert.rejects(write('../a.md'), { code: 'invalid_request' });
    await write('hard.md');
    assert.equal(read(outside, 'a.md'), 'Mine.');
  });

  it('reads back any note that it wrote', async () => {
    const name = fc.string({
      unit: fc.constantFrom('a', 'É', '/', '.', ' ', '.md', ':', '🙂', '\u0301'),
      maxLength: 6,
    });
    const holds = async (given: string, text: string) => {
      const { data: path } = notePathSchema.safeParse(given);
      fc.pre(path !== undefined);
      const [root, notes] = [tempFolder(), [{ path, text: cleanText(text) }]];
      await writeFolder(root, notes);
      assert.deepEqual(await readFolder(root), { notes, skipped: [], failures: [] });
    };
    await fc.assert(fc.asyncProperty(name, fc.string({ unit: 'binary' }), holds), { seed: 7, numRuns: 50 });
  });

  it('imports, searches and exports from the command line, and names a bad file after importing the rest', async () => {
    const shell = await memberShell(await installation());
    const bad = folderWith({ 'a.md': 'Fine.', 'z.md': Buffer.from([0xe9]) });
    const good = folderWith({ 'trips/Zoë.md': 'To \x1b[31mKyoto.\n', 'photo.png': '' });

    const [, imported] = await Promise.all([
      assertFails(
        shell.run('notes', 'import', bad),
        'unreadable_file',
        /z\.md, line 1.*The rest was imported: 1 created/,
      ),
      shell.run('notes', 'import', good),
    ]);
    const [found, exported, findings] = await Promise.all([
      shell.run('notes', 'search', 'zoe'),
      shell.json('notes', 'export', 'out'),
      shell.run('notes', 'findings'),
    ]);

    assert.equal(imported.stdout, '1 created, 0 updated, 0 unchanged.\nSkipped photo.png: not Markdown.\n');
    assert.equal(found.stdout, 'trips/Zoë.md private\n    To \\u001b[31mKyoto.\n');
    assert.equal(findings.stdout, 'No memory lint is set up for the private notes.\n');
    assert.deepEqual(exported, { written: 2, unchanged: 0 });
    assert.equal(read(shell.cwd, 'out/trips/Zoë.md'), read(good, 'trips/Zoë.md'));
  });
});
