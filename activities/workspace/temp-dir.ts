// Temporary folders on a worker. Each is named for its process, so that others can tell when it is left over.
import { execFile } from 'node:child_process';
import { lstat, mkdir, mkdtemp, readdir, rename, utimes } from 'node:fs/promises';
import { hostname, tmpdir } from 'node:os';
import { join, resolve } from 'node:path';
import { promisify } from 'node:util';
import { codeOf } from '../../core/kernel/base/errors.js';
import { digest } from '../../core/kernel/base/ids.js';
import type { Env } from '../../core/kernel/turns/models.js';
import { identify } from '../kernel/processes/table.js';

export interface Scratch {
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

export async function makeScratch(env: Env): Promise<Scratch> {
  const top = await mkdtemp(join(parentFolder(env), `longwatch-workspace-${HOST}-${process.pid}-`));
  const scratch = { top, files: join(top, 'files'), tmp: join(top, 'tmp') };
  await Promise.all([mkdir(scratch.files), mkdir(scratch.tmp)]);
  return scratch;
}

/** Marks it as in use. Throws if it has been removed. */
export async function touchScratch({ top }: Scratch): Promise<void> {
  await utimes(top, new Date(), new Date());
}

export async function removeScratch(top: string): Promise<void> {
  // Its worker may only be frozen, and must find it gone rather than half empty, or it would save that.
  const gone = top.endsWith('.gone') ? top : `${top}.gone`;
  try {
    await rename(top, gone);
  } catch (error) {
    if (codeOf(error) === 'ENOENT') return;
    throw error;
  }
  // Node's own `rm` stops at a folder without permissions, and at a tree that is deeper than a path can be long.
  await promisify(execFile)('/bin/sh', ['-c', 'chmod -R u+rwx "$0" 2>/dev/null; rm -rf "$0"', gone], {
    env: { PATH: `/usr/bin:/bin:${process.env.PATH}` },
  });
}

/** This account's folders whose worker is dead, or has not touched them for an hour: a process id may be reused. */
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
