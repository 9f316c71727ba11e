import { activityInfo, ApplicationFailure } from '@temporalio/activity';
import { ApplicationFailureCategory } from '@temporalio/common';
import type { Services } from './services.js';

const [FIRST_DELAY_MS, MAX_DELAY_MS] = [250, 60_000];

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
  const delayMs = Math.min(FIRST_DELAY_MS * 1.3 ** activityInfo().attempt, MAX_DELAY_MS);
  return ApplicationFailure.create({
    type: 'worker_busy',
    message: "Its user has their share of this worker's calls. It is tried again shortly.",
    category: ApplicationFailureCategory.BENIGN,
    nextRetryDelay: Math.round(delayMs * (0.5 + Math.random() / 2)),
  });
}
