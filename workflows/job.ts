import { ApplicationFailure, CancellationScope, continueAsNew, workflowInfo } from '@temporalio/workflow';
import type { JobInput, JobResult } from '../core/protocol.js';
import { remote, store } from './activities.js';
import { resumeBudgetWait } from './approvals.js';
import { settleToolCalls } from './calls.js';
import { suspendAtEnd } from './environments.js';
import { acceptInterventions, deliverMessages, waitWhilePaused } from './interventions.js';
import { caughtUp, inOrder, mustStop, restore, sync, whileBusy, type JobState } from './state.js';
import { takeTurn, writePrompt } from './turns.js';
import { showInTemporal } from './visibility.js';

export async function job(input: JobInput): Promise<JobResult> {
  const root = CancellationScope.current();
  // Temporal's cancel is one more intervention, so that it too lets a running write finish.
  return CancellationScope.nonCancellable(async () => {
    const state = await restore(input);
    showInTemporal(state);
    acceptInterventions(state, root);

    const result = await Promise.race([work(state), state.fault]);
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

async function finish(state: JobState): Promise<void> {
  if (state.hasEnvironment) await suspendAtEnd(state);
  if (state.concludes && !state.facts.ending)
    await whileBusy(state, remote('Conclude', state.heartbeatMs).concludeJob({ head: state.head }));
  await inOrder(
    state,
    () => store.finishJob({ head: state.head }),
    ({ result }) => (state.result = result),
  );
}

/** Everything that the next run needs is in Postgres, once the head is. */
async function continueIfLong(state: JobState): Promise<void> {
  if (state.facts.ending || !(state.leaving || workflowInfo().continueAsNewSuggested)) return;
  await sync(state);
  await caughtUp(state);
  if (!state.facts.ending)
    await continueAsNew<typeof job>({ agent: state.agent, user: state.user, attempt: state.attempt });
}
