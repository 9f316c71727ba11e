import { LIVE_MS, useApi } from '../api/hooks.js';
import { whole } from '../ui/numbers.js';

const MAX_PENDING = 200;

/** The approvals that the viewer can answer. With `job`, all the pending ones of that job and its sub-agents. */
export function usePending(job?: string) {
  const which = job ? { job } : { canAnswer: true };
  return useApi('/approvals', { query: { status: 'pending', ...which, limit: MAX_PENDING }, every: LIVE_MS });
}

/** How many approvals still need the viewer's answer, such as `3` or `200+`. Undefined if none does. */
export function useWaitingCount(): string | undefined {
  const { items = [], next } = usePending().data ?? {};
  const count = items.filter(({ pendingAnswer, isCancelling }) => !pendingAnswer && !isCancelling).length;
  return count > 0 ? `${whole(count)}${next ? '+' : ''}` : undefined;
}
