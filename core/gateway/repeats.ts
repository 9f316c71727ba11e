// MCP gives a retry no identity of its own. So a call with the same tool and arguments as an earlier one may be its retry.
import type { Effect } from '../kernel/calls/effects.js';
import type { CallResult } from '../kernel/calls/results.js';
import { GATEWAY_LIMITS } from './limits.js';

/** The user's latest identical call. */
export interface IdenticalCall {
  /** Null until a worker has looked up the tool. */
  effect: Effect | null;
  hasStarted: boolean;
  /** Its job has waited for an approval. */
  hasAsked: boolean;
  status: CallResult['status'] | null;
  /** Null while its job is live. */
  endedMsAgo: number | null;
  /** When its result was first sent to a connected client, which may still not have received it. */
  sentMsAgo: number | null;
  /** A client has said that it has the result. */
  isAcknowledged: boolean;
}

export function mayHaveWritten({ effect, hasStarted }: IdenticalCall): boolean {
  return hasStarted && effect !== 'read';
}

/** Whether a new request gets the earlier call's answer, instead of becoming a call of its own. */
export function answersRepeat(earlier: IdenticalCall): boolean {
  const { effect, hasStarted, hasAsked, endedMsAgo, sentMsAgo } = earlier;
  // A read that is already running may have missed what the client wrote since.
  if (endedMsAgo === null) return effect !== 'read' || !hasStarted || hasAsked;
  if (earlier.isAcknowledged) return false;

  if (mayHaveWritten(earlier) || (hasAsked && earlier.status === 'denied'))
    return sentMsAgo === null ? endedMsAgo < GATEWAY_LIMITS.replayUnsentMs : sentMsAgo < GATEWAY_LIMITS.replaySentMs;
  // Nothing was changed, so the only cost of a new call is that a person is asked again.
  return hasAsked && sentMsAgo === null && endedMsAgo < GATEWAY_LIMITS.replaySentMs;
}
