import { randomUUID } from 'node:crypto';
import type { Dirent } from 'node:fs';
import { mkdir, readdir, readFile, rename, stat, writeFile } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { codeOf, invalidRequest, LongwatchError, messageOf } from '../../../core/kernel/base/errors.js';
import { keyOf } from '../../../core/kernel/base/paths.js';
import { toText } from './input.js';

interface TextFile {
  path: string;
  text: string;
}

interface Target {
  file: string;
  text: string;
  state: 'new' | 'same' | 'differs';
}

/** Writes notes or a release as files. It checks every file before it writes any, and it deletes nothing. */
export async function writeFolder(
  root: string,
  given: TextFile[],
  { force = false } = {},
): Promise<{ written: number; unchanged: number }> {
  try {
    const listings = new Map<string, Dirent[]>();
    const targets: Target[] = [];
    for (const file of given) targets.push(await findTarget(root, file, listings));

    const differing = targets.filter(({ state }) => state === 'differs').map(({ file }) => file);
    if (differing.length > 0 && !force) {
      const files =
        differing.slice(0, 5).join(', ') + (differing.length > 5 ? ` and ${differing.length - 5} more` : '');
      const message = `nothing was written, since other text is in ${files}. Add --force to overwrite it.`;
      throw new LongwatchError('already_exists', message);
    }
    const changed = targets.filter(({ state }) => state !== 'same');
    for (const target of changed) await write(target);
    return { written: changed.length, unchanged: targets.length - changed.length };
  } catch (cause) {
    if (cause instanceof LongwatchError) throw cause;
    const message = `${root} cannot be written to (${messageOf(cause)}). Choose another folder.`;
    throw invalidRequest(message, { cause });
  }
}

/** Names are matched ignoring case and Unicode form, as notes are, so that no duplicate file is created. */
async function findTarget(root: string, { path, text }: TextFile, listings: Map<string, Dirent[]>): Promise<Target> {
  const names = path.split('/');
  // The paths come from the server, so reject any that could leave the folder.
  if (names.some((name) => /^\.|^$|[\\\0]/.test(name)))
    throw invalidRequest(`nothing was written, since ${path} is not a safe file path. Check the server.`);
  let file = root;
  for (const [depth, name] of names.entries()) {
    const entries = listings.get(file) ?? (await list(file));
    listings.set(file, entries);
    const key = keyOf(name);
    const entry = entries.find((each) => each.name === name) ?? entries.find((each) => keyOf(each.name) === key);
    if (!entry) return { file: join(file, ...names.slice(depth)), text, state: 'new' };
    file = join(file, entry.name);
    if (depth === names.length - 1 ? !entry.isFile() : !entry.isDirectory()) {
      const what = entry.isSymbolicLink() ? 'is a link, which is never followed' : `is in the way of ${path}`;
      throw new LongwatchError('already_exists', `nothing was written, since ${file} ${what}. Move it.`);
    }
  }
  return { file, text, state: (await hasText(file, text).catch(() => false)) ? 'same' : 'differs' };
}

async function hasText(file: string, text: string): Promise<boolean> {
  // As UTF-16 with CRLF and a byte-order mark, the same text is at most this large.
  return (await stat(file)).size <= 4 * Buffer.byteLength(text) + 3 && toText(await readFile(file), file) === text;
}

function list(folder: string): Promise<Dirent[]> {
  return readdir(folder, { withFileTypes: true }).catch((error: unknown) => {
    if (codeOf(error) === 'ENOENT') return [];
    throw error;
  });
}

async function write({ file, text, state }: Target): Promise<void> {
  await mkdir(dirname(file), { recursive: true });
  if (state === 'new') return writeFile(file, text, { flag: 'wx' });
  // Writing in place would also change a file elsewhere that is a hard link to this one.
  const draft = join(dirname(file), `.${randomUUID()}`);
  await writeFile(draft, text, { flag: 'wx' });
  await rename(draft, file);
}
