import {
  ActivityCancellationType,
  ActivityFailure,
  ApplicationFailure,
  proxyActivities,
  proxyLocalActivities,
} from '@temporalio/workflow';
import type { Bound, KERNEL_ACTIVITIES } from '../../activities/kernel/activities.js';
import { WRONG_WORKER } from '../../core/kernel/jobs/protocol.js';

type Activities = Bound<typeof KERNEL_ACTIVITIES>;

/** Short steps that use only Postgres. `Own` adds the types of a feature's activities. */
export type Store<Own = unknown> = Activities & Bound<Own>;

const STORE_OPTIONS = {
  startToCloseTimeout: '30s',
  retry: { initialInterval: '200ms', maximumInterval: '20s' },
  cancellationType: ActivityCancellationType.WAIT_CANCELLATION_COMPLETED,
} as const;

/** Store steps and `local` tools run on the worker that has the workflow. They retry through an outage of any length. */
export function local<Own = unknown>(summary: string): Store<Own> {
  return proxyLocalActivities<Activities>({ ...STORE_OPTIONS, summary, localRetryThreshold: '5s' }) as Store<Own>;
}

/** The same steps as normal activities, which any worker may take. For a step that failed with `isWrongWorker`. */
export function anyWorker<Own = unknown>(summary: string): Store<Own> {
  return proxyActivities<Activities>({
    ...STORE_OPTIONS,
    summary: `${summary} (on a worker with another config)`,
  }) as Store<Own>;
}

/**
 * Whether a local activity needs a worker with another config. Callers use `try`, and not a wrapper around the activity,
 * because an extra await could reorder a job's commands in a replay.
 */
export function isWrongWorker(error: unknown): boolean {
  const failure = error instanceof ActivityFailure ? error.cause : error;
  return failure instanceof ApplicationFailure && failure.type === WRONG_WORKER;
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
