import { continueAsNew, workflowInfo } from '@temporalio/workflow';
import type { JobInput, JobResult } from '../../core/kernel/jobs/protocol.js';
import { remote } from './activities.js';
import { suspendAtEnd } from './environments.js';
import { waitForQueuedSteps, enqueueStep, sync, whileBusy, type JobState } from './state.js';

export async function finish(state: JobState): Promise<void> {
  if (state.hasEnvironment) await suspendAtEnd(state);
  if (state.concludes && !state.facts.ending)
    await whileBusy(
      state,
      remote("Run the agent's conclude function", state.heartbeatMs).concludeJob({ head: state.head }),
    );
  await enqueueStep(
    state,
    'Close the job',
    (store) => store.finishJob({ head: state.head }),
    ({ result, callCounts }) => Object.assign(state, { result, callCounts }),
  );
}

/** The next run reads all its state from Postgres, so the head is stored first. */
export async function continueAsNewIfDue(state: JobState): Promise<void> {
  if (state.facts.ending || !(state.mustContinueAsNew || workflowInfo().continueAsNewSuggested)) return;
  await sync(state);
  await waitForQueuedSteps(state);
  if (!state.facts.ending)
    await continueAsNew<(input: JobInput) => Promise<JobResult>>({
      agent: state.agent,
      user: state.user,
      attempt: state.attempt,
    });
}
