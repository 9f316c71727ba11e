import { spawnSync } from 'node:child_process';
import { closeSync, openSync, statSync } from 'node:fs';
import { hasProcfs } from '../../../activities/kernel/processes/table.js';
import type { Account } from '../child.js';

const isRoot = process.getuid?.() === 0;

/** Whether Postgres runs as another user who can reach its folder only by the real path. See `withAccess`. */
export const mustEnterByPath = isRoot && !hasProcfs;

/** Postgres refuses to run as root. Then it runs as the owner of its `data` folder, else `postgres`, else `nobody`. */
export function postgresAccount(data: string): Account | undefined {
  if (!isRoot) return undefined;
  const owner = statSync(data, { throwIfNoEntry: false });
  if (owner && owner.uid !== 0) return { uid: owner.uid, gid: owner.gid };
  return lookUp('postgres') ?? lookUp('nobody') ?? { uid: 65_534, gid: 65_534 };
}

function lookUp(user: string): Account | undefined {
  const [uid, gid] = ['-u', '-g'].map((flag) => Number(spawnSync('/usr/bin/id', [flag, user]).stdout?.toString()));
  // Node takes ids as signed 32-bit numbers, and macOS prints nobody's -2 unsigned.
  return uid && gid ? { uid: uid | 0, gid: gid | 0 } : undefined;
}

/**
 * Calls `start` with a path by which a child that runs as `account` reaches `folder`.
 * The folders above it may be closed to that account, as /root is, and they are not ours to open up.
 * So the child inherits the folder itself, already open, and names it through /proc.
 */
export function withAccess<T>(
  folder: string,
  account: Account | undefined,
  start: (path: string, descriptor?: number) => T,
): T {
  if (!account || mustEnterByPath) return start(folder);
  const descriptor = openSync(folder, 'r');
  try {
    return start('/proc/self/fd/3', descriptor);
  } finally {
    closeSync(descriptor);
  }
}
