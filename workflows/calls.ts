import type { CallRef } from '../core/protocol.js';
import { remote } from './activities.js';
import { askPerson } from './approvals.js';
import { waitWhilePaused } from './interventions.js';
import { mustStop, whileBusy, type JobState } from './state.js';

/** A reply's calls run side by side. Those that an ending cuts short get their result when the job closes. */
export async function settleToolCalls(state: JobState): Promise<void> {
  const { head, calls } = state;
  state.calls = [];
  if (head) await Promise.all(calls.map((call) => settle(state, head, call)));
}

async function settle(state: JobState, head: string, call: CallRef): Promise<void> {
  let question = call.ask ?? null;
  do {
    if (question) await askPerson(state, { kind: question, call: call.id });
    await waitWhilePaused(state);
    if (mustStop(state)) return;
    // Postgres has the decision. After a denial or an expiry this finds the call settled, and runs nothing.
    question = await whileBusy(state, remote(call.tool, state.heartbeatMs).runCall({ head, call: call.id }));
  } while (question);
}
