import { spawnSync } from 'node:child_process';
import { closeSync, openSync, statSync } from 'node:fs';
import { hasProcfs } from '../../../activities/kernel/processes/table.js';
import type { Account } from '../child.js';

const isRoot = process.getuid?.() === 0;

/** True for root without /proc. Postgres then runs as another user, who needs access to the folder's real path. */
export const needsRealPath = isRoot && !hasProcfs;

/** Postgres refuses to run as root. Under root, use the owner of its `data` folder, else `postgres`, else `nobody`. */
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
 * That account may have no access to the parent folders, such as /root, and we must not change their permissions.
 * So the child inherits an open descriptor of the folder, and uses its path under /proc.
 */
export function withAccess<T>(
  folder: string,
  account: Account | undefined,
  start: (path: string, descriptor?: number) => T,
): T {
  if (!account || needsRealPath) return start(folder);
  const descriptor = openSync(folder, 'r');
  try {
    return start('/proc/self/fd/3', descriptor);
  } finally {
    closeSync(descriptor);
  }
}
