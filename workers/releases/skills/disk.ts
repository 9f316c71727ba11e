// Lists and reads the folders of a release. A file or subfolder that cannot be read is reported, not thrown.
import { readdirSync, readFileSync, realpathSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { messageOf } from '../../../core/kernel/base/errors.js';
import { isRecord } from '../../../core/kernel/base/json.js';
import { RELEASE_LIMITS } from '../../../core/releases/releases.js';
import { decodeText } from '../../../core/kernel/base/decode.js';
import { normalizeLineEnds } from '../../../core/kernel/base/text.js';

const MAX_DEPTH = 8;
const MAX_ENTRIES = 10_000;

export interface DiskFile {
  path: string;
  size: number;
}

export interface Skipped {
  path: string;
  problem: string;
}

export interface Walk {
  files: DiskFile[];
  /** The folders that were entered. */
  folders: string[];
  /** The folders for which `stopsAt` was true. */
  stops: string[];
  skipped: Skipped[];
}

/** Full paths in order of name, without hidden entries and `node_modules`. */
export function listFolder(folder: string): string[] {
  const names = readdirSync(folder).filter((each) => !each.startsWith('.') && each !== 'node_modules');
  return names.sort().map((each) => join(folder, each));
}

/** Walks breadth first, so the limits cut off the deepest entries. It follows symbolic links, unless they make a loop. */
export function walk(root: string, stopsAt: (entries: string[]) => boolean = () => false): Walk {
  const found: Walk = { files: [], folders: [], stops: [], skipped: [] };
  const queue = [{ path: root, ancestors: [] as string[] }];

  function visit(path: string, ancestors: string[]): string | undefined {
    const stats = statSync(path);
    if (!stats.isDirectory()) return void found.files.push({ path, size: stats.size });
    const real = realpathSync(path);
    if (ancestors.includes(real)) return 'it is a link to a folder that contains it';
    if (ancestors.length > MAX_DEPTH) return `it is more than ${MAX_DEPTH} folders deep`;
    const entries = listFolder(path);
    if (stopsAt(entries)) return void found.stops.push(path);
    found.folders.push(path);
    const room = MAX_ENTRIES - queue.length;
    for (const entry of entries.slice(0, room)) queue.push({ path: entry, ancestors: [...ancestors, real] });
    return entries.length > room ? `only the first ${MAX_ENTRIES} files and folders are looked at` : undefined;
  }

  for (const { path, ancestors } of queue) {
    try {
      const problem = visit(path, ancestors);
      if (problem) found.skipped.push({ path, problem });
    } catch (error) {
      found.skipped.push({ path, problem: whyUnreadable(error) });
    }
  }
  return found;
}

/** Line ends become LF, so that a checkout on any system gives the same release id. */
export function readText(file: string): { text: string } | { problem: string } {
  const notText = { problem: 'it is not UTF-8 text' };
  try {
    const stats = statSync(file);
    if (!stats.isFile()) return notText;
    if (stats.size > RELEASE_LIMITS.bytes) return { problem: 'it is over 4 MiB' };
    const text = decodeText(readFileSync(file));
    return text.includes('\0') ? { problem: 'it is not text: it has a NUL byte' } : { text: normalizeLineEnds(text) };
  } catch (error) {
    return error instanceof TypeError ? notText : { problem: whyUnreadable(error) };
  }
}

function whyUnreadable(error: unknown): string {
  const code = isRecord(error) && typeof error.code === 'string' ? error.code : messageOf(error);
  return code === 'ENOENT' || code === 'ELOOP' ? 'it is a broken link' : `it cannot be read (${code})`;
}
