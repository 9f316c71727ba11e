import { spawnSync } from 'node:child_process';
import { existsSync, readFileSync } from 'node:fs';
import { setTimeout as delay } from 'node:timers/promises';
import { z } from 'zod';
import { codeOf } from '../../core/kernel/base/errors.js';

/** Pids are reused, so a process is known by its pid together with the moment that it started. */
export const ProcessIdentity = z.object({ pid: z.int().positive(), started: z.string() });
export type ProcessIdentity = z.infer<typeof ProcessIdentity>;

export const hasProcfs = process.platform === 'linux' && existsSync('/proc/self/stat');

const GRACE_MS = 5000;

/** Undefined if no such process is alive. A zombie is not: containers often have nothing that reaps them. */
export function identify(pid: number): ProcessIdentity | undefined {
  const started = hasProcfs ? startedByProcfs(pid) : startedByPs(pid);
  return started === undefined ? undefined : { pid, started };
}

export function isRunning({ pid, started }: ProcessIdentity): boolean {
  return identify(pid)?.started === started;
}

function startedByProcfs(pid: number): string | undefined {
  let stat: string;
  try {
    stat = readFileSync(`/proc/${pid}/stat`, 'utf8');
  } catch (error) {
    if (codeOf(error) === 'ENOENT' || codeOf(error) === 'ESRCH') return undefined;
    throw error;
  }
  // The program's name comes first, in parentheses, and may itself hold spaces and parentheses.
  const fields = stat.slice(stat.lastIndexOf(')') + 2).split(' ');
  const [state, threads, ticksSinceBoot] = [fields[0], fields[17], fields[19]];
  // The main thread turns zombie first, while the others may still hold the process's ports and files.
  if (state === 'X' || (state === 'Z' && Number(threads) <= 1)) return undefined;
  return `${readFileSync('/proc/sys/kernel/random/boot_id', 'utf8').trim()} ${ticksSinceBoot}`;
}

export function startedByPs(pid: number): string | undefined {
  const { stdout, error } = spawnSync('/bin/ps', ['-o', 'stat=', '-o', 'lstart=', '-p', String(pid)], {
    encoding: 'utf8',
    env: { LC_ALL: 'C', TZ: 'UTC' },
  });
  if (error) throw error;
  const [state, ...started] = stdout.trim().split(/\s+/);
  return !state || state.startsWith('Z') ? undefined : started.join(' ');
}

/** Ends the process and the group that it leads: by SIGINT, which is Postgres's fast shutdown, and then by force. */
export async function endProcess(identity: ProcessIdentity): Promise<void> {
  for (const signal of ['SIGINT', 'SIGKILL'] as const) {
    if (!isRunning(identity)) return;
    signalGroup(identity.pid, signal);
    signalGroup(identity.pid, 'SIGCONT');
    const deadline = performance.now() + GRACE_MS;
    while (isRunning(identity) && performance.now() < deadline) await delay(20);
  }
}

function signalGroup(leader: number, signal: NodeJS.Signals): void {
  try {
    process.kill(-leader, signal);
  } catch (error) {
    // macOS answers EPERM for a group that holds only zombies.
    if (codeOf(error) !== 'ESRCH' && codeOf(error) !== 'EPERM') throw error;
  }
}
