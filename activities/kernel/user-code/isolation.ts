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
  /** For a function with a short deadline: how long it waits for one that is not running alone. @default `LONG_RUNNING_MS` */
  patienceMs?: number;
}

/** `changed`: another try of the function has ended, so the entrant may no longer need isolating. */
export type Admission = 'entered' | 'changed';

/** With the time at which each started. */
const running = new Map<Entrant, number>();
/** In order of arrival, with the function that lets each go on. */
const waiting = new Map<Entrant, (admission: Admission) => void>();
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

/** Waits for the entrant's turn. Returns undefined if `stop` aborted first. Either way, call `leave` afterwards. */
export async function enter(entrant: Entrant, stop: AbortSignal): Promise<Admission | undefined> {
  if (entrant.isolation !== 'none') isolated++;
  const admitted = new Promise<Admission>((resolve) => waiting.set(entrant, resolve));
  admitWaiting();
  return (await untilAborted(admitted, stop))?.value;
}

export function leave(entrant: Entrant): void {
  const hasRun = running.delete(entrant);
  if ((hasRun || waiting.delete(entrant)) && entrant.isolation !== 'none') isolated--;
  for (const [other, admit] of hasRun && entrant.isolation !== 'none' ? waiting : []) {
    if (other.code !== entrant.code || other.isolation === 'none') continue;
    waiting.delete(other);
    isolated--;
    admit('changed');
  }
  admitWaiting();
}

function admitWaiting(): void {
  for (const [entrant, admit] of waiting) {
    if (mayStart(entrant)) {
      waiting.delete(entrant);
      running.set(entrant, performance.now());
      admit('entered');
    }
    // Later arrivals stay behind it, or a busy worker would never empty.
    if (entrant.isolation === 'alone') break;
  }
  clearTimeout(recheck);
  if (waiting.size > 0) recheck = setTimeout(admitWaiting, 1000).unref();
}

function mayStart({ code, isolation, patienceMs = LONG_RUNNING_MS }: Entrant): boolean {
  return [...running].every(([other, since]) => {
    const ageMs = performance.now() - since;
    // `patienceMs` does not apply here: a suspect that runs alone would be blamed if the entrant crashed the worker.
    if (other.isolation === 'alone') return ageMs > LONG_RUNNING_MS;
    if (isolation === 'none' || ageMs > patienceMs) return true;
    return isolation === 'apart' && (other.isolation === 'none' || other.code === code);
  });
}
