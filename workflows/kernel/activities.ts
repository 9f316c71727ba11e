import { ActivityCancellationType, proxyActivities, proxyLocalActivities } from '@temporalio/workflow';
import type { Bound, KERNEL_ACTIVITIES } from '../../activities/kernel/activities.js';

type Activities = Bound<typeof KERNEL_ACTIVITIES>;

/** Local activities: short steps that use only Postgres or run a `local` tool. They retry through an outage of any length. */
export const store = local();

/** Like `store`, with the types of a feature's activities added. */
export function local<Own = unknown>() {
  return proxyLocalActivities<Activities & Bound<Own>>({
    startToCloseTimeout: '30s',
    retry: { initialInterval: '200ms', maximumInterval: '20s' },
    localRetryThreshold: '5s',
    cancellationType: ActivityCancellationType.WAIT_CANCELLATION_COMPLETED,
  });
}

/**
 * Activities that call a model or the user's code. They share one retry policy, because each enforces its own timeout, sends
 * heartbeats, and reads from Postgres what a second run of it may do.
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
