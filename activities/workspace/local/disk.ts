// File access that never follows a symbolic link, even if an agent's process swaps a folder for a link meanwhile.
import { constants, existsSync, type Stats } from 'node:fs';
import { chmod, lstat, mkdir, open, readdir, readlink, rmdir, symlink, unlink, writeFile } from 'node:fs/promises';
import { codeOf } from '../../../core/kernel/base/errors.js';
import { namesOf } from '../../../core/kernel/base/paths.js';
import type { EnvironmentEntry } from '../../../core/workspace/environment.js';
import { childOf, MAX_PATH_BYTES, ROOT } from '../../../core/workspace/paths.js';
import { asText } from '../../../core/workspace/tree.js';
import { reasonOf } from '../file-errors.js';
import type { InstanceFiles } from '../working-copy.js';

/** /proc/self/fd replaces `openat`, which Node lacks. Without it no shell is confined, so a race gains no access. */
export const canPinFolders = process.platform === 'linux' && existsSync('/proc/self/fd');

/** A file that changed this recently may change again with the same timestamps, so it gets no version. */
const SETTLED_MS = 2000;

/** The files below a folder on this machine. */
export function filesIn(root: string): InstanceFiles {
  const at = <T>(path: string, work: (pinned: string) => Promise<T>) => atEntry(root, namesOf(path), work);
  return {
    async listFiles(maxEntries) {
      // A command may have removed the folder's permissions or, if unconfined, the folder itself.
      await chmod(root, 0o700).catch(() => mkdir(root));
      const entries: EnvironmentEntry[] = [];
      await listFolder({ entries, maxEntries }, root, ROOT);
      return entries;
    },
    readFile: (path, maxBytes) => at(path, (pinned) => read(pinned, maxBytes)).catch(unlessMissing),
    writeFile: ({ path, kind, content, executable }) =>
      at(path, (pinned) => {
        if (kind === 'folder') return mkdir(pinned);
        if (kind === 'link') return symlink(Buffer.from(content), pinned);
        return writeFile(pinned, content, { flag: 'wx', mode: executable ? 0o755 : 0o644 });
      }),
    removeFile: (path) =>
      at(path, async (pinned) => ((await lstat(pinned)).isDirectory() ? rmdir(pinned) : unlink(pinned))).catch(
        unlessMissing,
      ),
  };
}

function unlessMissing(error: unknown): undefined {
  if (codeOf(error) !== 'ENOENT') throw error;
}

/** Opens a folder that is not a link. `work` gets a path that still refers to this folder after any rename. */
async function inFolder<T>(path: string, work: (pinned: string) => Promise<T>): Promise<T> {
  const folder = await open(path, constants.O_RDONLY | constants.O_DIRECTORY | constants.O_NOFOLLOW);
  try {
    return await work(canPinFolders ? `/proc/self/fd/${folder.fd}` : path);
  } finally {
    await folder.close();
  }
}

/** Opens each folder of the path in turn. `work` must not follow a link at the last name. */
function atEntry<T>(folder: string, [name, ...rest]: string[], work: (path: string) => Promise<T>): Promise<T> {
  return inFolder(folder, (pinned) =>
    rest.length > 0 ? atEntry(`${pinned}/${name}`, rest, work) : work(`${pinned}/${name}`),
  );
}

interface Listing {
  entries: EnvironmentEntry[];
  maxEntries: number;
}

function listFolder(listing: Listing, at: string, folder: string): Promise<void> {
  return inFolder(at, async (pinned) => {
    for (const bytes of await readdir(pinned, { encoding: 'buffer' })) {
      if (listing.entries.length > listing.maxEntries) return;
      const name = asText(bytes);
      const path = childOf(folder, name ?? bytes.toString());
      const entry: EnvironmentEntry = { path, kind: 'other', size: 0, executable: false };
      const position = listing.entries.push(entry) - 1;
      try {
        if (name === undefined) throw new Error('its name is not UTF-8');
        Object.assign(entry, describe(await lstat(`${pinned}/${name}`)));
        if (entry.kind === 'folder' && Buffer.byteLength(path) <= MAX_PATH_BYTES)
          await listFolder(listing, `${pinned}/${name}`, path);
      } catch (error) {
        if (codeOf(error) === 'ENOENT') listing.entries.splice(position);
        else entry.problem = reasonOf(error);
      }
    }
  });
}

function describe(stats: Stats): Omit<EnvironmentEntry, 'path'> {
  const { ino, size, mode, mtimeMs, ctimeMs } = stats;
  const kind = stats.isDirectory() ? 'folder' : stats.isFile() ? 'file' : stats.isSymbolicLink() ? 'link' : 'other';
  const version = Date.now() - ctimeMs > SETTLED_MS ? [ino, size, mode, mtimeMs, ctimeMs].join() : undefined;
  return { kind, size, executable: kind === 'file' && (mode & 0o100) !== 0, version };
}

/** O_NONBLOCK avoids a hang if the path has just become a FIFO. */
async function read(path: string, maxBytes: number): Promise<Buffer> {
  if ((await lstat(path)).isSymbolicLink()) return (await readlink(path, 'buffer')).subarray(0, maxBytes);
  const file = await open(path, constants.O_RDONLY | constants.O_NOFOLLOW | constants.O_NONBLOCK);
  try {
    const stats = await file.stat();
    if (!stats.isFile()) throw Object.assign(new Error('it is not a file'), { code: 'EINVAL' });
    const content = Buffer.alloc(Math.min(stats.size, maxBytes));
    let filled = 0;
    while (filled < content.length) {
      const { bytesRead } = await file.read(content, filled, content.length - filled, filled);
      if (bytesRead === 0) break;
      filled += bytesRead;
    }
    return content.subarray(0, filled);
  } finally {
    await file.close();
  }
}
