// What follows from a failed pass.
import { toMs, type Duration } from './durations.js';

const MAX_DELAY_MS = toMs('6h');

/** Passes in a row that fail on the provider's key before the agent is suspended. */
export const KEY_FAILURES = 3;

const KEY_CODES = ['missing_key', 'model_unauthorized', 'model_quota', 'model_misconfigured'];
const STOPPED_CODES = ['terminated', 'timed_out', 'reset_unsupported'];
const OUTSIDE_CODES = [
  'model_rate_limited',
  'model_unreachable',
  'daily_budget_spent',
  'no_price',
  'unknown_role',
  'unknown_agent',
  'workflow_lost',
];
/** The pass used up what it was given. Another may well do the same, and cost as much. */
const SPENT_CODES = [
  'budget_spent',
  'pass_timeout',
  'too_many_parks',
  'invalid_output',
  'model_refused',
  'model_truncated',
];

export function isKeyFailure(code: string): boolean {
  return KEY_CODES.includes(code);
}

/** False for a failure that no event can have caused. */
export function mayBeAnEvent(code: string): boolean {
  return ![...KEY_CODES, ...STOPPED_CODES, ...OUTSIDE_CODES].includes(code);
}

export function backoffMs(firstDelay: Duration, failures: number): number {
  return Math.min(toMs(firstDelay) * 2 ** Math.min(failures - 1, 30), MAX_DELAY_MS);
}

/**
 * A new pass could repeat what a failed one did, so one that has acted is carried on instead, or else left to a person.
 * `failures` counts those in a row, this one included.
 */
export function afterFailure(code: string, hasActed: boolean, failures: number): 'start_over' | 'carry_on' | 'leave' {
  const isSpent = SPENT_CODES.includes(code);
  if (!hasActed) return isSpent && failures > 3 ? 'leave' : 'start_over';
  return isSpent || STOPPED_CODES.includes(code) || (mayBeAnEvent(code) && failures > 10) ? 'leave' : 'carry_on';
}

/** An event that fails alone may only have met an outage. It is to blame once other passes have got through. */
export function isHopeless(loneFailures: number, othersSucceeded: boolean): boolean {
  return loneFailures >= (othersSucceeded ? 3 : 10);
}
