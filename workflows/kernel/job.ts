import { ApplicationFailure, CancellationScope } from '@temporalio/workflow';
import type { JobInput, JobResult } from '../../core/kernel/jobs/protocol.js';
import { resumeBudgetWait } from './approvals.js';
import { settleToolCalls } from './calls.js';
import { continueAsNewIfDue, finish } from './endings.js';
import { acceptInterventions, deliverMessages, waitWhilePaused } from './interventions.js';
import { waitForQueuedSteps, isRunStopping, loadState, type JobState } from './state.js';
import { takeTurn, writePrompt } from './turns.js';
import { showInTemporal } from './visibility.js';

/** Runs a job to its end. `loop` decides its calls: `agentLoop` asks a model. */
export async function runJob(input: JobInput, loop: (state: JobState) => Promise<JobResult>): Promise<JobResult> {
  const root = CancellationScope.current();
  // Temporal's cancel is one more intervention, so that it too lets a running write finish.
  return CancellationScope.nonCancellable(async () => {
    const state = await loadState(input);
    showInTemporal(state);
    acceptInterventions(state, root);

    const result = await Promise.race([loop(state), state.fault]);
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

export async function agentLoop(state: JobState): Promise<JobResult> {
  await writePrompt(state);

  while (!state.result) {
    await Promise.all([settleToolCalls(state), resumeBudgetWait(state)]);
    await waitWhilePaused(state);
    await continueAsNewIfDue(state);
    await deliverMessages(state);
    if (state.calls.length > 0) continue;
    if (state.answered || state.facts.ending) await finish(state);
    else if (!isRunStopping(state) && !state.facts.paused) await takeTurn(state);
  }
  // Signals that came too late are still owed their refusal.
  await waitForQueuedSteps(state);
  return state.result;
}
