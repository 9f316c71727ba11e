// Agents start each shell command in a process group of its own, so stopping the agent's group does not reach them.
// They are found by a variable that they inherit, which still works when their parent has died.
import { execFile } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { promisify } from 'node:util';
import type { StopPolicy } from '../../activities/kernel/processes/group.js';
import { hasProcfs, listProcesses } from '../../activities/kernel/processes/table.js';
import { tryOr } from '../../core/kernel/base/errors.js';

export const MARKER_VARIABLE = 'STARTED_BY_LONGWATCH';

export function stopPolicy(marker: string): StopPolicy {
  return {
    signal: 'SIGTERM',
    graceSeconds: 1,
    hasOwnWatchdog: true,
    findOthers: (leader) => findDescendants(leader, `${MARKER_VARIABLE}=${marker}`),
  };
}

async function findDescendants(leader: number, entry: string): Promise<number[]> {
  const all = await listProcesses();
  const hasEntry = (pid: number) => tryOr(() => readFileSync(`/proc/${pid}/environ`).includes(entry), false);
  const marked = hasProcfs ? all.map(({ pid }) => pid).filter(hasEntry) : await findByPs(entry);
  const pids = new Set([...marked, ...all.filter(({ group }) => group === leader).map(({ pid }) => pid)]);
  for (const member of pids) for (const { pid, parent } of all) if (parent === member) pids.add(pid);
  return [...pids];
}

/** On macOS, `-E` adds each process's variables to its command. */
async function findByPs(entry: string): Promise<number[]> {
  const args = ['-A', '-E', '-ww', '-o', 'pid=', '-o', 'command='];
  const { stdout } = await promisify(execFile)('/bin/ps', args, { maxBuffer: 1 << 26 });
  return stdout.split('\n').flatMap((line) => (line.includes(entry) ? Number.parseInt(line) : []));
}
