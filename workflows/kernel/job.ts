import { ApplicationFailure, CancellationScope } from '@temporalio/workflow';
import type { JobInput, JobResult } from '../../core/kernel/jobs/protocol.js';
import { resumeBudgetWait } from './approvals.js';
import { settleToolCalls } from './calls.js';
import { continueIfLong, finish } from './endings.js';
import { acceptInterventions, deliverMessages, waitWhilePaused } from './interventions.js';
import { investigate } from '../investigations/investigate.js';
import { caughtUp, mustStop, restore, type JobState } from './state.js';
import { takeTurn, writePrompt } from './turns.js';
import { showInTemporal } from './visibility.js';

export async function job(input: JobInput): Promise<JobResult> {
  const root = CancellationScope.current();
  // Temporal's cancel is one more intervention, so that it too lets a running write finish.
  return CancellationScope.nonCancellable(async () => {
    const state = await restore(input);
    showInTemporal(state);
    acceptInterventions(state, root);

    const result = await Promise.race([state.investigates ? investigate(state) : work(state), state.fault]);
    if (result.status === 'failed') {
      throw ApplicationFailure.nonRetryable(
        '`longwatch show` has the cause, and `longwatch retry` carries the job on.',
        result.code,
      );
    }
    if (result.status === 'cancelled' && root.consideredCancelled) await root.cancelRequested;
    return result;
  });
}

/** A playbook's job, under a type of its own. Whoever starts a job from outside may use either type for either kind. */
export function investigation(input: JobInput): Promise<JobResult> {
  return job(input);
}

async function work(state: JobState): Promise<JobResult> {
  await writePrompt(state);

  while (!state.result) {
    await Promise.all([settleToolCalls(state), resumeBudgetWait(state)]);
    await waitWhilePaused(state);
    await continueIfLong(state);
    await deliverMessages(state);
    if (state.calls.length > 0) continue;
    if (state.answered || state.facts.ending) await finish(state);
    else if (!mustStop(state) && !state.facts.paused) await takeTurn(state);
  }
  // Signals that came too late are still owed their refusal.
  await caughtUp(state);
  return state.result;
}
