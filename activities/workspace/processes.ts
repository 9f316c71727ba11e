import { execFile } from 'node:child_process';
import { existsSync, readdirSync, readFileSync, readlinkSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { promisify } from 'node:util';

export interface Process {
  pid: number;
  parent: number;
  group: number;
}

/** A leader keeps its input open under this number. What it starts inherits that, and is known by it outside the group. */
export const FAMILY_DESCRIPTOR = 9;

const END_WITHIN_MS = 5000;

const hasProcfs = process.platform === 'linux' && existsSync('/proc/self/stat');

/** Without zombies, since containers often have nothing that reaps them. */
async function listProcesses(): Promise<Process[]> {
  return hasProcfs ? listByProcfs() : listByPs();
}

function listByProcfs(): Process[] {
  return readdirSync('/proc').flatMap((pid) => {
    try {
      const stat = /^\d+$/.test(pid) ? readFileSync(`/proc/${pid}/stat`, 'utf8') : '';
      // The program's name comes first, in parentheses, and may itself hold any character.
      return toProcess([pid, ...stat.slice(stat.lastIndexOf(')') + 2).split(' ')]);
    } catch {
      return [];
    }
  });
}

export async function listByPs(): Promise<Process[]> {
  const columns = ['pid=', 'stat=', 'ppid=', 'pgid='].flatMap((column) => ['-o', column]);
  const { stdout } = await promisify(execFile)('/bin/ps', ['-A', ...columns], { env: {}, maxBuffer: 1 << 26 });
  return stdout.split('\n').flatMap((line) => toProcess(line.trim().split(/\s+/)));
}

function toProcess([pid, state, parent, group]: string[]): Process[] {
  return !state || /^[ZX]/.test(state) ? [] : [{ pid: Number(pid), parent: Number(parent), group: Number(group) }];
}

function socketOf(pid: number): string | undefined {
  try {
    return /^socket:.*/.exec(readlinkSync(`/proc/${pid}/fd/${FAMILY_DESCRIPTOR}`))?.[0];
  } catch {
    return undefined;
  }
}

/** The members of a group, those that can be seen to have left it, and all their descendants. */
export async function familyOf(leader: number): Promise<number[]> {
  const all = await listProcesses();
  const socket = socketOf(leader);
  const isMember = ({ pid, group }: Process) => group === leader || (socket !== undefined && socketOf(pid) === socket);
  const family = new Set(all.filter(isMember).map(({ pid }) => pid));
  for (const member of family) for (const { pid, parent } of all) if (parent === member) family.add(pid);
  return [...family];
}

/** Kills a group and its descendants, and waits until they can write no more. */
export async function endFamily(leader: number): Promise<void> {
  const family = await familyOf(leader).catch((): number[] => []);
  for (const pid of [-leader, ...family]) {
    try {
      process.kill(pid, 'SIGKILL');
    } catch {
      // It has ended by itself.
    }
  }
  const isLeft = ({ pid, group }: Process) => group === leader || family.includes(pid);
  const deadline = performance.now() + END_WITHIN_MS;
  while (performance.now() < deadline && (await listProcesses().catch(() => [])).some(isLeft)) await sleep(10);
}
