import { useState } from 'react';
import type { Approval } from '../../core/kernel/calls/approvals.js';
import { LIVE_MS, useApi } from '../api/hooks.js';

const MAX_PENDING = 200;

/** With `job`, those of that job and its sub-agents. */
export function usePending(job?: string) {
  return useApi('/approvals', { query: { status: 'pending', job, limit: MAX_PENDING }, every: LIVE_MS });
}

/**
 * Every approval that has been pending since this was first shown, oldest first. New ones come last and answered ones stay,
 * so that no other approval's button ever slides under a finger.
 */
export function useStableList(pending: Approval[]): { approval: Approval; isPending: boolean }[] {
  const [seen, setSeen] = useState<Approval[]>([]);
  const added = pending.filter(({ id }) => !seen.some((each) => each.id === id)).toReversed();
  if (added.length > 0) setSeen([...seen, ...added]);
  return [...seen, ...added].map((earlier) => {
    const now = pending.find(({ id }) => id === earlier.id);
    return { approval: now ?? earlier, isPending: now !== undefined };
  });
}
