// Decides, with no I/O, when a running harness is stopped.
import { HARNESS_LIMITS } from './limits.js';

/** Each reason, as the message of the error with which `host.signal` aborts. */
export const STOP_REASONS = {
  ending: 'the job is ending',
  paused: 'the job is paused',
  parked: 'a call is waiting, and the harness will be run again when it has a result',
  interrupted: 'a new message interrupted this run',
  budget: "the job's budget is spent",
  long: 'it has made many calls, and will be run again at once',
  restart: 'it asked to be run again',
  superseded: 'another run has taken over the job',
  shutdown: 'the worker is stopping',
  failed: 'the run has failed',
  done: 'the run has ended',
} as const;
export type StopReason = keyof typeof STOP_REASONS;

export interface RunFacts {
  isEnding: boolean;
  /** For how long each has been so. Undefined if it is not so. */
  pausedMs?: number;
  parkedMs?: number;
  overBudgetMs?: number;
  holdMs: number;
  /** The harness has a handler for pauses. */
  takesPauses: boolean;
  /** An interrupt is unread, the harness has no handler for it, and no call is in its way. */
  isInterrupted: boolean;
  /** One of the harness's own tools is changing something. */
  isWriting: boolean;
  /** The worker takes no new work. */
  isDraining: boolean;
}

export function findStopReason(facts: RunFacts): StopReason | undefined {
  const { pausedMs = -1, parkedMs = -1, overBudgetMs = -1 } = facts;
  const holdMs = facts.isDraining ? 0 : facts.holdMs;
  // Cutting a write off would make its outcome unknown.
  if (facts.isWriting) return undefined;
  if (facts.isEnding) return 'ending';
  if (pausedMs >= (facts.takesPauses ? holdMs : 0)) return 'paused';
  if (facts.isInterrupted) return 'interrupted';
  if (parkedMs >= holdMs) return 'parked';
  return overBudgetMs >= HARNESS_LIMITS.overBudgetMs ? 'budget' : undefined;
}
