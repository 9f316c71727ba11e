// The worker's own access to a folder in which an agent's processes may be running, and swapping folders for links.
import { constants, existsSync } from 'node:fs';
import { mkdir, open, rmdir, symlink, unlink, writeFile } from 'node:fs/promises';
import { codeOf, messageOf } from '../../core/kernel/base/errors.js';
import { namesOf } from '../../core/workspace/paths.js';
import type { FileInfo, SavedFile } from '../../core/workspace/tree.js';

/** Node has no `openat`, and this stands in for it. Where it is missing no shell is confined, so a race gains nothing. */
export const canPinFolders = process.platform === 'linux' && existsSync('/proc/self/fd');

/** Opens a folder that is not a link. `work` gets a path that means this very folder, whatever is renamed meanwhile. */
export async function inFolder<T>(path: string, work: (pinned: string) => Promise<T>): Promise<T> {
  const folder = await open(path, constants.O_RDONLY | constants.O_DIRECTORY | constants.O_NOFOLLOW);
  try {
    return await work(canPinFolders ? `/proc/self/fd/${folder.fd}` : path);
  } finally {
    await folder.close();
  }
}

/** Walks down one name at a time. `work` must not follow a link at the last. */
function atEntry(
  folder: string,
  [name, ...rest]: string[],
  work: (path: string) => Promise<unknown>,
): Promise<unknown> {
  return inFolder(folder, (pinned) =>
    rest.length > 0 ? atEntry(`${pinned}/${name}`, rest, work) : work(`${pinned}/${name}`),
  );
}

/** Fails if anything is there. */
export async function createOnDisk(root: string, { path, kind, content, executable }: SavedFile): Promise<void> {
  await atEntry(root, namesOf(path), (at) => {
    if (kind === 'folder') return mkdir(at);
    if (kind === 'link') return symlink(content, at);
    return writeFile(at, content, { flag: 'wx', mode: executable ? 0o755 : 0o644 });
  });
}

export async function removeFromDisk(root: string, { path, kind }: FileInfo): Promise<void> {
  await atEntry(root, namesOf(path), kind === 'folder' ? rmdir : unlink).catch((error: unknown) => {
    if (codeOf(error) !== 'ENOENT') throw error;
  });
}

/** Undefined if it is no longer a file. Opening does not wait for a FIFO that has taken its place. */
export async function readFromDisk(path: string, size: number): Promise<Buffer | undefined> {
  const file = await open(path, constants.O_RDONLY | constants.O_NOFOLLOW | constants.O_NONBLOCK);
  try {
    if (!(await file.stat()).isFile()) return undefined;
    const content = Buffer.alloc(size);
    let filled = 0;
    while (filled < size) {
      const { bytesRead } = await file.read(content, filled, size - filled, filled);
      if (bytesRead === 0) break;
      filled += bytesRead;
    }
    return content.subarray(0, filled);
  } finally {
    await file.close();
  }
}

/** A system error's message names a path on the worker, which is nothing to the model. */
export function reasonOf(error: unknown): string {
  const code = codeOf(error);
  return code === 'EACCES' ? 'permission denied' : typeof code === 'string' ? code : messageOf(error);
}
