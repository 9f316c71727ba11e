import { ApplicationFailure, CancellationScope } from '@temporalio/workflow';
import type { JobInput, JobResult } from '../../core/kernel/jobs/protocol.js';
import { resumeBudgetWait } from './approvals.js';
import { settleToolCalls } from './calls.js';
import { continueAsNewIfDue, finish } from './endings.js';
import { acceptInterventions, acceptUpdates, deliverMessages, waitWhilePaused } from './interventions.js';
import { waitForQueuedSteps, isRunStopping, loadState, type JobState } from './state.js';
import { takeTurn, writePrompt } from './turns.js';
import { showInTemporal } from './visibility.js';

/** Runs a job to its end. `loop` chooses the job's calls. For example, `agentLoop` asks a model. */
export async function runJob(input: JobInput, loop: (state: JobState) => Promise<JobResult>): Promise<JobResult> {
  const root = CancellationScope.current();
  // Temporal's cancel is handled like any other intervention, so that a running write can finish first.
  return CancellationScope.nonCancellable(async () => {
    const loading = loadState(input);
    acceptUpdates(loading);
    const state = await loading;
    showInTemporal(state);
    acceptInterventions(state, root);

    const result = await Promise.race([loop(state), state.fault]);
    if (result.status === 'failed') {
      throw ApplicationFailure.nonRetryable(
        '`longwatch show` has the cause, and `longwatch retry` resumes the job.',
        result.code,
      );
    }
    if (result.status === 'cancelled' && root.consideredCancelled) await root.cancelRequested;
    return result;
  });
}

export async function agentLoop(state: JobState): Promise<JobResult> {
  await writePrompt(state);

  // A new step here needs a condition in `isOnlyTurnDue`, or it is skipped between turns of reads.
  while (!state.result) {
    await Promise.all([settleToolCalls(state), resumeBudgetWait(state)]);
    await waitWhilePaused(state);
    await continueAsNewIfDue(state);
    await deliverMessages(state);
    if (state.calls.length > 0) continue;
    if (state.answered || state.facts.ending) await finish(state);
    else if (!isRunStopping(state) && !state.facts.paused) await takeTurn(state);
  }
  // Signals that arrived after the job ended must still get a recorded refusal.
  await waitForQueuedSteps(state);
  return state.result;
}
