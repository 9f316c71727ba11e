import assert from 'node:assert/strict';
import { setTimeout as sleep } from 'node:timers/promises';
import type { EnvironmentInstance } from '../../core/workspace/environment.js';
import { fileWith, outputOf, textOf, type Check } from './subject.js';

/** Each byte value, many times over. */
const BINARY = Buffer.from(Array.from({ length: 300_000 }, (_, index) => index % 256));

async function pathsIn(instance: EnvironmentInstance): Promise<string[]> {
  return (await instance.listFiles(1000)).map(({ path }) => path).sort();
}

export const FILE_CHECKS: Record<string, Check> = {
  async 'gives commands the files, folders and links that were written'({ instance }) {
    await instance.writeFile(fileWith('bin', '', { kind: 'folder' }));
    await instance.writeFile(fileWith('bin/hello', '#!/bin/sh\necho hello', { executable: true }));
    await instance.writeFile(fileWith('link', 'bin/hello', { kind: 'link' }));
    await instance.writeFile(fileWith('data', BINARY));
    assert.equal(await outputOf(instance, '[ -L link ] && [ ! -x data ] && cp data copy && ./link'), 'hello\n');
    assert.ok(
      BINARY.equals((await instance.readFile('copy', BINARY.length)) ?? Buffer.of()),
      'every byte must be kept',
    );
  },

  async 'lists and reads what commands wrote'({ instance }) {
    await outputOf(instance, 'mkdir -p a/empty; printf 12345 > a/.run; chmod +x a/.run; ln -s a link; : > none');
    const entries = (await instance.listFiles(1000)).map(({ path, kind, size, executable }) =>
      kind === 'folder' ? `${path}/` : `${path} ${kind} ${size}${kind === 'file' && executable ? ' executable' : ''}`,
    );
    assert.deepEqual(entries.sort(), ['a/', 'a/.run file 5 executable', 'a/empty/', 'link link 1', 'none file 0']);
    const texts = await Promise.all(['a/.run', 'link', 'none', 'missing'].map((path) => textOf(instance, path)));
    assert.deepEqual(texts, ['12345', 'a', '', undefined]);
    assert.equal((await instance.readFile('a/.run', 2))?.length, 2, 'it must read no more than maxBytes');
    assert.ok((await instance.listFiles(2)).length > 2, 'a list that is cut short must have more than maxEntries');
  },

  async 'treats a path as text'({ instance }) {
    const paths = ['-rf', 'two words', `it's "quoted"`, '$(touch no)', '`touch no`', 'a;b', '*', 'two\nlines', '日本'];
    for (const path of paths) await instance.writeFile(fileWith(path, path));
    assert.deepEqual(await pathsIn(instance), paths.toSorted());
    assert.deepEqual(await Promise.all(paths.map((path) => textOf(instance, path))), paths);
    await instance.removeFile('*');
    assert.equal((await pathsIn(instance)).length, paths.length - 1);
  },

  async 'removes files, folders and links, and follows no link'({ instance }) {
    await outputOf(instance, 'mkdir real empty; echo kept > real/file; ln -s real link; touch file');
    assert.notEqual(await textOf(instance, 'link/file').catch(() => undefined), 'kept\n', 'it must follow no link');
    await instance.writeFile(fileWith('link/new', '')).catch(() => {});
    for (const path of ['link', 'empty', 'file', 'missing']) await instance.removeFile(path);
    assert.deepEqual(await pathsIn(instance), ['real', 'real/file']);
  },

  async "changes a file's version whenever the file changes"({ instance, signal }) {
    const version = async () => (await instance.listFiles(1000)).find(({ path }) => path === 'file')?.version;
    await outputOf(instance, 'echo 1 > file; touch -t 202001010000 file');
    // An environment may give no version to a file that has only just changed.
    await sleep(2100, undefined, { signal });
    const before = await version();
    await outputOf(instance, 'echo 2 > file; touch -t 202001010000 file');
    assert.ok(before === undefined || before !== (await version()), 'the same size and time must not hide a change');
  },
};
