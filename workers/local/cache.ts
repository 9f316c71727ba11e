import {
  chmodSync,
  existsSync,
  lstatSync,
  mkdirSync,
  mkdtempSync,
  readdirSync,
  readlinkSync,
  rmSync,
  symlinkSync,
} from 'node:fs';
import { homedir } from 'node:os';
import { basename, isAbsolute, join } from 'node:path';
import { codeOf } from '../../core/kernel/base/errors.js';
import { isExecutable } from './files.js';

const ABANDONED_AFTER_MS = 24 * 60 * 60 * 1000;

export function cacheDir(env: NodeJS.ProcessEnv): string {
  if (env.XDG_CACHE_HOME && isAbsolute(env.XDG_CACHE_HOME)) return join(env.XDG_CACHE_HOME, 'longwatch');
  return join(env.HOME || homedir(), process.platform === 'darwin' ? 'Library/Caches' : '.cache', 'longwatch');
}

export interface CacheEntry {
  cache: string;
  name: string;
  /** The program's path inside the entry. */
  program: string;
}

/** Where the program is, or will be once it is installed. */
export function cachedPath({ cache, name, program }: CacheEntry): string {
  return join(cache, name, program);
}

/**
 * Calls `install` to fill a new folder, then publishes that folder under the entry's name with a symbolic link.
 * The link is created atomically after a complete install. If two processes race, the first one wins.
 * The folder cannot be renamed, because a conda environment has its own path compiled in.
 */
export async function installInCache(entry: CacheEntry, install: (folder: string) => Promise<void>): Promise<string> {
  const link = join(entry.cache, entry.name);
  mkdirSync(entry.cache, { recursive: true });
  removeLeftovers(entry);
  const folder = mkdtempSync(`${link}.`);
  try {
    chmodSync(folder, 0o755);
    await install(folder);
    if (!isExecutable(join(folder, entry.program))) throw new Error(`the install holds no ${entry.program}`);
    symlinkSync(basename(folder), link);
  } catch (error) {
    rmSync(folder, { recursive: true, force: true, maxRetries: 3 });
    if (codeOf(error) !== 'EEXIST') throw error;
  }
  return cachedPath(entry);
}

/** Removes a link whose program was deleted, and the folders of installs that were killed long ago. */
function removeLeftovers(entry: CacheEntry): void {
  const link = join(entry.cache, entry.name);
  if (lstatSync(link, { throwIfNoEntry: false }) && !isExecutable(cachedPath(entry))) rmSync(link, { force: true });
  for (const name of readdirSync(entry.cache).filter((other) => other.startsWith(`${entry.name}.`))) {
    const path = join(entry.cache, name);
    const age = Date.now() - (lstatSync(path, { throwIfNoEntry: false })?.mtimeMs ?? Date.now());
    const published = existsSync(link) && readlinkSync(link) === name;
    if (age > ABANDONED_AFTER_MS && !published) rmSync(path, { recursive: true, force: true });
  }
}
