// Replays a run that an older build began, in which one activity ran the whole decision loop. The first step that is not in
// its history tells it to go on in phases. Do not change the order of these commands.
import { askPerson, resumeBudgetWait } from '../kernel/approvals.js';
import { settleToolCalls } from '../kernel/calls.js';
import { continueAsNewIfDue, finish } from '../kernel/endings.js';
import { waitWhilePaused } from '../kernel/interventions.js';
import { enqueueStep, waitFor, type JobState } from '../kernel/state.js';
import type { Steps } from './loop.js';

export async function replaySingleSteps(state: JobState): Promise<void> {
  while (!state.result) {
    const { place, facts, waitMs, isBudgetSpent, usePhases } = await enqueueStep(
      state,
      'Go on with an investigation that an older version began',
      (store: Steps) => store.stepInvestigation({ hasPhases: true }),
      (done) => Object.assign(state, done.place),
    );
    if (usePhases) return;
    if (place.answered || facts.ending) await finish(state);
    else if (waitMs)
      await waitFor(state, () => false, { until: Date.now() + waitMs, summary: 'Wait for the next step' });
    else if (isBudgetSpent && !place.asksBudget) await askPerson(state, { kind: 'budget' });
    else await Promise.all([settleToolCalls(state), resumeBudgetWait(state)]);

    if (state.result) return;
    await waitWhilePaused(state);
    await continueAsNewIfDue(state);
  }
}
