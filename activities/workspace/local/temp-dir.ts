// Temporary folders on a worker. Each name has the worker's host and pid, so that abandoned ones can be found.
import { execFile } from 'node:child_process';
import { lstat, mkdir, mkdtemp, readdir, rename, utimes } from 'node:fs/promises';
import { hostname, tmpdir } from 'node:os';
import { join, resolve } from 'node:path';
import { promisify } from 'node:util';
import { codeOf } from '../../../core/kernel/base/errors.js';
import { digest } from '../../../core/kernel/base/ids.js';
import type { Env } from '../../../core/kernel/turns/models.js';
import { identify } from '../../kernel/processes/table.js';

export interface TempDir {
  top: string;
  /** The workspace. */
  files: string;
  /** Commands' home and temporary folder. */
  tmp: string;
}

const HOST = digest(hostname()).slice(0, 8);
const NAME = /^longwatch-workspace-([0-9a-f]{8})-(\d+)-/;
const ABANDONED_MS = 3_600_000;

const parentFolder = (env: Env) => resolve(env.TMPDIR || tmpdir());

export async function makeTempDir(env: Env): Promise<TempDir> {
  const top = await mkdtemp(join(parentFolder(env), `longwatch-workspace-${HOST}-${process.pid}-`));
  const tempDir = { top, files: join(top, 'files'), tmp: join(top, 'tmp') };
  await Promise.all([mkdir(tempDir.files), mkdir(tempDir.tmp)]);
  return tempDir;
}

/** Marks the folder as in use. Throws if it has been removed. */
export async function touchTempDir({ top }: TempDir): Promise<void> {
  await utimes(top, new Date(), new Date());
}

export async function removeTempDir(top: string): Promise<void> {
  // Rename first. The folder's worker may only be frozen, and would save a half-deleted folder when it resumes.
  const gone = top.endsWith('.gone') ? top : `${top}.gone`;
  try {
    await rename(top, gone);
  } catch (error) {
    if (codeOf(error) === 'ENOENT') return;
    throw error;
  }
  // Node's own `rm` fails on a folder without permissions, and on a tree that is deeper than the path length limit.
  // Modes are changed only for what is left, because a file may be a hard link to one outside the folder.
  const remove = 'rm -rf "$0" 2>/dev/null || { chmod -R u+rwx "$0" 2>/dev/null; rm -rf "$0"; }';
  await promisify(execFile)('/bin/sh', ['-c', remove, gone], {
    env: { PATH: `/usr/bin:/bin:${process.env.PATH}` },
  });
}

/** This account's folders whose worker is dead, or has not touched them for an hour, since its pid may be reused. */
export async function listAbandoned(env: Env): Promise<string[]> {
  const abandoned = [];
  for (const name of await readdir(parentFolder(env))) {
    const [, host, pid] = NAME.exec(name) ?? [];
    const top = join(parentFolder(env), name);
    const stats = host === undefined ? undefined : await lstat(top).catch(() => undefined);
    if (!stats?.isDirectory() || stats.uid !== process.getuid?.()) continue;
    if (Date.now() - stats.mtimeMs > ABANDONED_MS || (host === HOST && !identify(Number(pid)))) abandoned.push(top);
  }
  return abandoned;
}
