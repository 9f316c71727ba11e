import { ActivityCancellationType, proxyActivities, proxyLocalActivities } from '@temporalio/workflow';
import type { Activities } from '../../activities/index.js';

/** Short steps that touch only the store, or run a `local` tool. They wait out a Postgres outage of any length. */
export const store = proxyLocalActivities<Activities>({
  startToCloseTimeout: '30s',
  retry: { initialInterval: '200ms', maximumInterval: '20s' },
  localRetryThreshold: '5s',
  cancellationType: ActivityCancellationType.WAIT_CANCELLATION_COMPLETED,
});

/**
 * Steps that run a model or the user's code. Each enforces its own time limit, heartbeats reveal a lost worker, and
 * each knows from Postgres what a second run of it may do. So Temporal retries all of them alike.
 */
export function remote(summary: string, heartbeatTimeout: number) {
  return proxyActivities<Activities>({
    summary,
    heartbeatTimeout,
    startToCloseTimeout: '2d',
    retry: { initialInterval: '200ms', maximumInterval: '20s' },
    cancellationType: ActivityCancellationType.TRY_CANCEL,
  });
}
