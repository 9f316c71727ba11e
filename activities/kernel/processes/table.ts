// Reads the system's process table: from /proc on Linux, and from `ps` elsewhere.
// Zombies count as ended, because containers often have nothing that reaps them.
import { execFile, spawnSync } from 'node:child_process';
import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { promisify } from 'node:util';
import { z } from 'zod';
import { codeOf } from '../../../core/kernel/base/errors.js';

export interface ProcessInfo {
  pid: number;
  parent: number;
  group: number;
  started: string;
}

/** Pids are reused, so a process is identified by its pid together with its start time. */
export const ProcessIdentity = z.object({ pid: z.int().positive(), started: z.string() });
export type ProcessIdentity = z.infer<typeof ProcessIdentity>;

export const hasProcfs = process.platform === 'linux' && existsSync('/proc/self/stat');

const BOOT_ID = '/proc/sys/kernel/random/boot_id';
const PS_COLUMNS = ['pid=', 'stat=', 'ppid=', 'pgid=', 'lstart='].flatMap((column) => ['-o', column]);
const PS_OPTIONS = { encoding: 'utf8', env: { LC_ALL: 'C', TZ: 'UTC' }, maxBuffer: 1 << 26 } as const;

/** Undefined if no process with this pid is alive. */
export function identify(pid: number): ProcessIdentity | undefined {
  const found = hasProcfs ? findByProcfs(pid) : findByPs(pid);
  // /proc counts time from the boot, so the same count can come again after a reboot.
  return found && { pid, started: (hasProcfs ? `${readFileSync(BOOT_ID, 'utf8').trim()} ` : '') + found.started };
}

export function isRunning({ pid, started }: ProcessIdentity): boolean {
  return identify(pid)?.started === started;
}

export async function listProcesses(): Promise<ProcessInfo[]> {
  if (!hasProcfs) return listByPs();
  return readdirSync('/proc').flatMap((name) => {
    try {
      return /^\d+$/.test(name) ? (findByProcfs(Number(name)) ?? []) : [];
    } catch {
      // /proc may be mounted so that other users' processes cannot be read.
      return [];
    }
  });
}

function findByProcfs(pid: number): ProcessInfo | undefined {
  let stat: string;
  try {
    stat = readFileSync(`/proc/${pid}/stat`, 'utf8');
  } catch (error) {
    if (codeOf(error) === 'ENOENT' || codeOf(error) === 'ESRCH') return undefined;
    throw error;
  }
  // The program's name comes first, in parentheses, and may itself contain spaces and parentheses.
  const fields = stat.slice(stat.lastIndexOf(')') + 2).split(' ');
  const [state, parent, group, threads, started = ''] = [0, 1, 2, 17, 19].map((index) => fields[index]);
  // The main thread becomes a zombie first, while other threads may still have the process's ports and files open.
  if (state === 'X' || (state === 'Z' && Number(threads) <= 1)) return undefined;
  return { pid, parent: Number(parent), group: Number(group), started };
}

export function findByPs(pid: number): ProcessInfo | undefined {
  const { stdout, error } = spawnSync('/bin/ps', [...PS_COLUMNS, '-p', String(pid)], PS_OPTIONS);
  if (error) throw error;
  return parsePs(stdout)[0];
}

export async function listByPs(): Promise<ProcessInfo[]> {
  return parsePs((await promisify(execFile)('/bin/ps', [...PS_COLUMNS, '-A'], PS_OPTIONS)).stdout);
}

function parsePs(output: string): ProcessInfo[] {
  return output.split('\n').flatMap((line) => {
    const [pid, state, parent, group, ...started] = line.trim().split(/\s+/);
    if (!state || /^[ZX]/.test(state)) return [];
    return { pid: Number(pid), parent: Number(parent), group: Number(group), started: started.join(' ') };
  });
}
