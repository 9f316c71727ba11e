import { LIVE_MS, useApi } from '../api/hooks.js';

const MAX_PENDING = 200;

/** With `job`, those of that job and its sub-agents. */
export function usePending(job?: string) {
  return useApi('/approvals', { query: { status: 'pending', job, limit: MAX_PENDING }, every: LIVE_MS });
}
