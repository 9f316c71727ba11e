import { activityInfo, ApplicationFailure } from '@temporalio/activity';
import { ApplicationFailureCategory } from '@temporalio/common';
import type { Services } from './services.js';
import { backoffMs } from '../../../core/kernel/base/backoff.js';

const BACKOFF = { firstMs: 325, factor: 1.3, maxMs: 60_000, jitter: 0.5 };

/** True once this step has a seat for the user. */
export type TakeSeat = (user: string, model?: string | null) => boolean;

/** Runs a step that may take one seat, and frees that at its end. */
export async function withSeat<T>({ seats }: Services, step: (takeSeat: TakeSeat) => Promise<T>): Promise<T> {
  let leave: (() => void) | undefined;
  const { isLocal } = activityInfo();
  try {
    return await step(
      (user, model) => (leave ??= isLocal ? seats.takeLocal(user) : seats.take(user, model)) !== undefined,
    );
  } finally {
    leave?.();
  }
}

/** Hands the step back to Temporal, where it waits without a worker and adds nothing to history. */
export function turnedAway(): ApplicationFailure {
  return ApplicationFailure.create({
    type: 'worker_busy',
    message: "Its user has their share of this worker's calls. It is tried again shortly.",
    category: ApplicationFailureCategory.BENIGN,
    nextRetryDelay: Math.round(backoffMs(BACKOFF, activityInfo().attempt)),
  });
}
