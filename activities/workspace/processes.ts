import { readlinkSync } from 'node:fs';
import { listProcesses, type ProcessInfo } from '../kernel/processes/table.js';

/** A command's processes all inherit one socket as this descriptor. It identifies those that leave the process group. */
export const MARKER_DESCRIPTOR = 9;

/** The pids of a command: its process group, every process that has its marker socket, and all their descendants. */
export async function findCommandProcesses(leader: number): Promise<number[]> {
  const all = await listProcesses();
  const marker = markerOf(leader);
  const isMember = ({ pid, group }: ProcessInfo) => group === leader || (marker && markerOf(pid) === marker);
  const pids = new Set(all.filter(isMember).map(({ pid }) => pid));
  for (const member of pids) for (const { pid, parent } of all) if (parent === member) pids.add(pid);
  return [...pids];
}

function markerOf(pid: number): string | undefined {
  try {
    return /^socket:.*/.exec(readlinkSync(`/proc/${pid}/fd/${MARKER_DESCRIPTOR}`))?.[0];
  } catch {
    return undefined;
  }
}
