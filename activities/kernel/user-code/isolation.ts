// Keeps suspects away from other functions of the user's. A crash takes the whole process, so this state is the process's.
import { untilAborted } from '../../../core/kernel/base/timeouts.js';
import type { Isolation } from '../../../core/kernel/user-code/suspects.js';

/** Nothing waits for a function that has already run this long, because that would hold up the worker. */
const LONG_RUNNING_MS = 60_000;

export interface Entrant {
  /** Identifies the function. */
  code: string;
  isolation: Isolation;
  jobId?: string;
}

/** With the time at which each started. */
const running = new Map<Entrant, number>();
/** In order of arrival, with the function that lets each go on. */
const waiting = new Map<Entrant, () => void>();
let isolated = 0;
let recheck: NodeJS.Timeout | undefined;

/** Whether a function that is not a suspect could start now. */
export function isOpen(): boolean {
  return isolated === 0 || ![...running.keys(), ...waiting.keys()].some(({ isolation }) => isolation === 'alone');
}

export function isRunningFor(jobId: string): boolean {
  return [...running.keys()].some((entrant) => entrant.jobId === jobId);
}

/** Enters without waiting. Call `leave` afterwards. */
export function enterNow(entrant: Entrant): void {
  if (entrant.isolation !== 'none') isolated++;
  running.set(entrant, performance.now());
}

/** Waits for the entrant's turn. Returns false if `stop` aborted first. Either way, call `leave` afterwards. */
export async function enter(entrant: Entrant, stop: AbortSignal): Promise<boolean> {
  if (entrant.isolation !== 'none') isolated++;
  const admitted = new Promise<void>((resolve) => waiting.set(entrant, resolve));
  admitWaiting();
  return (await untilAborted(admitted, stop)) !== undefined;
}

export function leave(entrant: Entrant): void {
  if ((running.delete(entrant) || waiting.delete(entrant)) && entrant.isolation !== 'none') isolated--;
  admitWaiting();
}

function admitWaiting(): void {
  for (const [entrant, admit] of waiting) {
    if (mayStart(entrant)) {
      waiting.delete(entrant);
      running.set(entrant, performance.now());
      admit();
    }
    // Later arrivals stay behind it, or a busy worker would never empty.
    if (entrant.isolation === 'alone') break;
  }
  clearTimeout(recheck);
  if (waiting.size > 0) recheck = setTimeout(admitWaiting, 1000).unref();
}

function mayStart({ code, isolation }: Entrant): boolean {
  return [...running].every(([other, since]) => {
    if (performance.now() - since > LONG_RUNNING_MS) return true;
    if (other.isolation === 'alone') return false;
    if (isolation === 'none') return true;
    return isolation === 'apart' && (other.isolation === 'none' || other.code === code);
  });
}
