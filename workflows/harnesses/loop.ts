// A harness runs in one long activity. Its calls go through the same steps as a model's, beside that activity.
import { condition, defineSignal, setHandler } from '@temporalio/workflow';
import type { HARNESS_ACTIVITIES } from '../../activities/harnesses/feature.js';
import { HARNESS_CALLED } from '../../core/harnesses/protocol.js';
import type { CallRef, JobResult } from '../../core/kernel/jobs/protocol.js';
import { remote, type Store } from '../kernel/activities.js';
import { askPerson, resumeBudgetWait } from '../kernel/approvals.js';
import { settleCall } from '../kernel/calls.js';
import { continueAsNewIfDue, finish } from '../kernel/endings.js';
import { waitWhilePaused } from '../kernel/interventions.js';
import {
  enqueueStep,
  inBackground,
  isRunStopping,
  waitForQueuedSteps,
  whileBusy,
  type JobState,
} from '../kernel/state.js';
import { writePrompt } from '../kernel/turns.js';

type Own = typeof HARNESS_ACTIVITIES;

export async function harnessLoop(state: JobState): Promise<JobResult> {
  const settleAllCalls = acceptCalls(state);
  await writePrompt(state);

  while (!state.result) {
    await Promise.all([settleAllCalls(), resumeBudgetWait(state)]);
    await waitWhilePaused(state);
    await continueAsNewIfDue(state);
    const { facts } = state;
    if (facts.ending || (state.answered && facts.messages <= state.delivered)) await finish(state);
    else if (!isRunStopping(state) && !facts.paused) await runHarness(state);
  }
  await waitForQueuedSteps(state);
  return state.result;
}

async function runHarness(state: JobState): Promise<void> {
  const running = remote<Own>('Run the harness', state.heartbeatMs).runHarness();
  if ((await whileBusy(state, running)) === 'budget_spent') await askPerson(state, { kind: 'budget' });
}

/** Takes each call through the gate as soon as the harness makes it. Returns a function that waits until none is left. */
function acceptCalls(state: JobState): () => Promise<void> {
  const settling = new Set<string>();
  /** Calls that were listed again while they were being settled. The harness may have given them back meanwhile. */
  const listedAgain = new Set<string>();

  function begin(head: string, call: CallRef): void {
    if (settling.has(call.id)) return void listedAgain.add(call.id);
    settling.add(call.id);
    inBackground(state, async () => {
      await settleCall(state, head, call);
      settling.delete(call.id);
      if (listedAgain.delete(call.id) && !isRunStopping(state)) await load();
    });
  }

  function load(): Promise<unknown> {
    return enqueueStep(
      state,
      "Read the harness's calls and progress",
      (store: Store<Own>) => store.readHarnessProgress(),
      ({ calls, facts: _facts, ...progress }) => {
        Object.assign(state, progress, { turn: progress.turns });
        for (const call of calls) if (progress.head) begin(progress.head, call);
      },
    );
  }

  const onCalled = () => {
    if (!state.result) inBackground(state, load);
  };
  setHandler(defineSignal(HARNESS_CALLED), onCalled, {
    description: "For the job's harness. It changes nothing by itself.",
  });
  return async () => {
    await load();
    await condition(() => settling.size === 0 && state.queued === 0);
  };
}
