// File access that never follows a symbolic link, even if an agent's process swaps a folder for a link meanwhile.
import { constants, existsSync } from 'node:fs';
import { mkdir, open, rmdir, symlink, unlink, writeFile } from 'node:fs/promises';
import { codeOf, messageOf } from '../../core/kernel/base/errors.js';
import { namesOf } from '../../core/kernel/base/paths.js';
import type { FileInfo, SavedFile } from '../../core/workspace/tree.js';

/** /proc/self/fd replaces `openat`, which Node lacks. Without it no shell is confined, so a race gains no access. */
export const canPinFolders = process.platform === 'linux' && existsSync('/proc/self/fd');

/** Opens a folder that is not a link. `work` gets a path that still refers to this folder after any rename. */
export async function inFolder<T>(path: string, work: (pinned: string) => Promise<T>): Promise<T> {
  const folder = await open(path, constants.O_RDONLY | constants.O_DIRECTORY | constants.O_NOFOLLOW);
  try {
    return await work(canPinFolders ? `/proc/self/fd/${folder.fd}` : path);
  } finally {
    await folder.close();
  }
}

/** Opens each folder of the path in turn. `work` must not follow a link at the last name. */
function atEntry(
  folder: string,
  [name, ...rest]: string[],
  work: (path: string) => Promise<unknown>,
): Promise<unknown> {
  return inFolder(folder, (pinned) =>
    rest.length > 0 ? atEntry(`${pinned}/${name}`, rest, work) : work(`${pinned}/${name}`),
  );
}

/** Fails if the path already exists. */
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

/** Undefined if the path is no longer a regular file. O_NONBLOCK avoids a hang if it has become a FIFO. */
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

/** Describes an error for the model. A system error's message is left out, because it has a path on the worker. */
export function reasonOf(error: unknown): string {
  const code = codeOf(error);
  return code === 'EACCES' ? 'permission denied' : typeof code === 'string' ? code : messageOf(error);
}
