import { CancellationScope, defineSignal, setHandler, workflowInfo } from '@temporalio/workflow';
import { isDeeperThan } from '../../core/kernel/base/json.js';
import { LIMITS } from '../../core/kernel/base/limits.js';
import { INTERVENE, NUDGE, type SignalDelivery } from '../../core/kernel/jobs/protocol.js';
import { waitForQueuedSteps, enqueueStep, isRunStopping, sync, waitFor, type JobState } from './state.js';

const RECENT_OUTCOMES = 10;

/** The signal handler only queues work. People type these signals by hand, and a handler that throws blocks the workflow. */
export function acceptInterventions(state: JobState, root: CancellationScope): void {
  // Handlers start in the root scope. Cancelling that scope must not cancel a store activity.
  const queue = (step: () => Promise<unknown>) => {
    CancellationScope.nonCancellable(step).catch((error: unknown) => state.fault.reject(error));
  };
  let received = 0;

  setHandler(
    defineSignal<[unknown]>(INTERVENE),
    (payload) => {
      const sent = toDelivery(++received, payload);
      // Read when the step starts, by which time every signal of the same workflow task has been counted.
      const seen = () => ({ signals: received, events: workflowInfo().historyLength });
      queue(() =>
        enqueueStep(
          state,
          // This is `applySignal`, under the name that histories record.
          (store) => store.judgeSignal({ head: state.head, turn: state.turn, delivery: { ...sent, seen: seen() } }),
          ({ outcome }) => {
            state.recentOutcomes = [...state.recentOutcomes, outcome].slice(-RECENT_OUTCOMES);
            state.commands++;
          },
        ),
      );
    },
    {
      description: 'Approve, deny, cancel, steer, pause or change the budget. Current Details has a payload to paste.',
    },
  );
  if (workflowInfo().parent) {
    const onNudge = () => queue(() => sync(state).then(() => state.commands++));
    setHandler(defineSignal(NUDGE), onNudge, { description: 'For the parent job. It changes nothing by itself.' });
  }
  root.cancelRequested.catch(() =>
    queue(() => enqueueStep(state, (store) => store.cancelFromTemporal({ head: state.head }))),
  );
}

function toDelivery(nth: number, payload: unknown): Omit<SignalDelivery, 'seen'> {
  if (isDeeperThan(payload, LIMITS.nesting))
    return { nth, unreadable: `the signal is nested more than ${LIMITS.nesting} levels deep.` };
  const bytes = new TextEncoder().encode(JSON.stringify(payload) ?? '').length;
  if (bytes > LIMITS.inlineSignalBytes)
    return { nth, unreadable: 'the signal is over 64 KiB. Send it through the Longwatch API instead.' };
  return { nth, payload };
}

export async function waitWhilePaused(state: JobState): Promise<void> {
  await waitForQueuedSteps(state);
  if (!state.facts.paused) return;
  // Store the head, which adds the last reply to the log. The person who paused the job will want to read it.
  await sync(state);
  while (state.facts.paused && !isRunStopping(state)) await waitFor(state, () => !state.facts.paused);
}

export async function deliverMessages(state: JobState): Promise<void> {
  while (state.facts.messages > state.delivered && state.calls.length === 0 && !isRunStopping(state)) {
    await enqueueStep(
      state,
      (store) => store.deliverMessages({ head: state.head }),
      (progress) => Object.assign(state, progress, { turn: Math.max(state.turn, progress.turns) }),
    );
  }
}
