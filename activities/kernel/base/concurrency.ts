import { activityInfo, ApplicationFailure } from '@temporalio/activity';
import { ApplicationFailureCategory } from '@temporalio/common';
import type { Services } from './services.js';
import { backoffMs } from '../../../core/kernel/base/backoff.js';

const BACKOFF = { firstMs: 325, factor: 1.3, maxMs: 60_000, jitter: 0.5 };

/** Returns true if this step has, or can now get, a slot for the user. It never waits. */
export type TryAcquireSlot = (user: string, model?: string | null) => boolean;

export interface Slot {
  tryAcquire: TryAcquireSlot;
  /** Frees the slot before the step ends. It cannot be acquired again. */
  release: () => void;
}

/** Runs a step that may acquire one slot, and releases the slot when the step ends. */
export async function withSlot<T>(
  { limiter }: Pick<Services, 'limiter'>,
  step: (slot: Slot) => Promise<T>,
): Promise<T> {
  let held: (() => void) | undefined;
  let isReleased = false;
  const { isLocal } = activityInfo();
  const tryAcquire: TryAcquireSlot = (user, model) => {
    // Work that the step has abandoned may still ask, and nothing would release its slot.
    if (!isReleased) held ??= isLocal ? limiter.tryAcquireLocal(user) : limiter.tryAcquire(user, model);
    return held !== undefined;
  };
  const release = () => {
    if (!isReleased) held?.();
    isReleased = true;
  };
  return step({ tryAcquire, release }).finally(release);
}

/** Throwing this hands the step back to Temporal, where it waits without a worker and adds nothing to history. */
export function workerBusyError(): ApplicationFailure {
  return ApplicationFailure.create({
    type: 'worker_busy',
    message: "The job's user already has their share of this worker's calls. The step is retried shortly.",
    category: ApplicationFailureCategory.BENIGN,
    nextRetryDelay: Math.round(backoffMs(BACKOFF, activityInfo().attempt)),
  });
}
