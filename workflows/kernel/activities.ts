import { ActivityCancellationType, proxyActivities, proxyLocalActivities } from '@temporalio/workflow';
import type { Bound, KERNEL_ACTIVITIES } from '../../activities/kernel/activities.js';

type Activities = Bound<typeof KERNEL_ACTIVITIES>;

/** Short steps that touch only the store, or run a `local` tool. They wait out a Postgres outage of any length. */
export const store = local();

/** `store` with the activities of a feature. */
export function local<Own = unknown>() {
  return proxyLocalActivities<Activities & Bound<Own>>({
    startToCloseTimeout: '30s',
    retry: { initialInterval: '200ms', maximumInterval: '20s' },
    localRetryThreshold: '5s',
    cancellationType: ActivityCancellationType.WAIT_CANCELLATION_COMPLETED,
  });
}

/**
 * Steps that run a model or the user's code. Each enforces its own time limit, heartbeats reveal a lost worker, and
 * each knows from Postgres what a second run of it may do. So Temporal retries all of them alike.
 */
export function remote<Own = unknown>(summary: string, heartbeatTimeout: number) {
  return proxyActivities<Activities & Bound<Own>>({
    summary,
    heartbeatTimeout,
    startToCloseTimeout: '2d',
    retry: { initialInterval: '200ms', maximumInterval: '20s' },
    cancellationType: ActivityCancellationType.TRY_CANCEL,
  });
}
