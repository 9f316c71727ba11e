import type { JobResult } from '../../core/kernel/jobs/protocol.js';
import { remote, type Store } from '../kernel/activities.js';
import { askPerson, resumeBudgetWait } from '../kernel/approvals.js';
import { settleToolCalls } from '../kernel/calls.js';
import { continueAsNewIfDue, finish } from '../kernel/endings.js';
import { waitWhilePaused } from '../kernel/interventions.js';
import { waitForQueuedSteps, enqueueStep, waitFor, whileBusy, type JobState } from '../kernel/state.js';

import type { INVESTIGATION_ACTIVITIES } from '../../activities/investigations/feature.js';

type Own = typeof INVESTIGATION_ACTIVITIES;

/** Evidence must stay out of history, so the state machine runs in an activity, which tells the workflow what to wait for. */
export async function investigate(state: JobState): Promise<JobResult> {
  await whileBusy(state, remote<Own>('Open the investigation', state.heartbeatMs).openInvestigation());

  while (!state.result) {
    const { place, facts, waitMs, isBudgetSpent } = await enqueueStep(
      state,
      (store: Store<Own>) => store.stepInvestigation(),
      (done) => Object.assign(state, done.place),
    );
    if (place.answered || facts.ending) await finish(state);
    else if (waitMs)
      await waitFor(state, () => false, { until: Date.now() + waitMs, summary: 'Wait for the next step' });
    else if (isBudgetSpent && !place.asksBudget) await askPerson(state, { kind: 'budget' });
    else await Promise.all([settleToolCalls(state), resumeBudgetWait(state)]);

    if (state.result) break;
    await waitWhilePaused(state);
    await continueAsNewIfDue(state);
  }
  await waitForQueuedSteps(state);
  return state.result;
}
