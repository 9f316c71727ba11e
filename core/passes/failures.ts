// What follows from a failed pass.
import { toMs, type Duration } from '../kernel/base/durations.js';
import { backoffMs } from '../kernel/base/backoff.js';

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
/** Nearly always the provider's or the worker's trouble, but one event can cause them every time. */
const OUTAGE_CODES = ['model_unavailable', 'model_stream_broken', 'model_timeout', 'worker_lost'];
/** The pass used up what it was given. Another may well do the same, and cost as much. */
const SPENT_CODES = [
  'budget_spent',
  'pass_timeout',
  'too_many_parks',
  'invalid_output',
  'call_as_text',
  'model_refused',
  'model_truncated',
];
/** A parent's doing, the key's or ours. */
const OTHERS_CODES = ['parent_ended', 'parent_budget_spent', 'model_forbidden', 'internal_error'];

/** Failures in a row after which a user is told that their passes are not getting through. */
export const FAILURES_TO_TELL = 5;

/** A 403 may be about one user's content, so it counts against the key only once for each user. */
export function isKeyFailure(code: string, isFirstInRow: boolean): boolean {
  return KEY_CODES.includes(code) || (code === 'model_forbidden' && isFirstInRow);
}

export function isOutage(code: string): boolean {
  return OUTAGE_CODES.includes(code);
}

/** False for a failure that no event can have caused. */
export function mayBeAnEvent(code: string): boolean {
  return ![...KEY_CODES, ...STOPPED_CODES, ...OUTSIDE_CODES].includes(code);
}

/** Whether an agent's own conduct may be why its job failed. */
export function isOwnFault(code: string): boolean {
  return mayBeAnEvent(code) && !isOutage(code) && !OTHERS_CODES.includes(code);
}

export function passRetryDelayMs(firstDelay: Duration, failures: number): number {
  return backoffMs({ firstMs: toMs(firstDelay), maxMs: MAX_DELAY_MS }, failures);
}

/**
 * A new pass could repeat what a failed one did, so one that has acted is carried on instead, or else left to a person.
 * `failures` counts those in a row, this one included.
 */
export function afterFailure(code: string, hasActed: boolean, failures: number): 'start_over' | 'carry_on' | 'leave' {
  const isSpent = SPENT_CODES.includes(code);
  if (!hasActed) return isSpent && failures > 3 ? 'leave' : 'start_over';
  const keepsFailing = mayBeAnEvent(code) && !isOutage(code) && failures > 10;
  return isSpent || STOPPED_CODES.includes(code) || keepsFailing ? 'leave' : 'carry_on';
}

/**
 * An event that fails alone is to blame once other passes have got through. Where the failure looks like an outage,
 * one must have done so since the event's last try, and no number of failures is enough without that.
 */
export function isHopeless(code: string, loneFailures: number, succeededSince: { first: boolean; last: boolean }) {
  if (isOutage(code)) return loneFailures >= 3 && succeededSince.last;
  return loneFailures >= (succeededSince.first ? 3 : 10);
}
