import type { CallStep } from '../activities/calls.js';
import { runSubAgent } from './sub-agents.js';
import type { CallNext, CallRef } from '../core/protocol.js';
import { remote } from './activities.js';
import { askPerson } from './approvals.js';
import { waitWhilePaused } from './interventions.js';
import { mustStop, sync, whileBusy, type JobState } from './state.js';

/** A reply's calls run side by side. Those that an ending cuts short get their result when the job closes. */
export async function settleToolCalls(state: JobState): Promise<void> {
  const { head, calls } = state;
  state.calls = [];
  if (head) await Promise.all(calls.map((call) => settle(state, head, call)));
}

async function settle(state: JobState, head: string, call: CallRef): Promise<void> {
  let next: CallNext = call.ask ?? null;
  do {
    const child = typeof next === 'object' && next;
    if (child) await whileBusy(state, runSubAgent(state, child));
    else if (next === 'resume') await sync(state);
    else if (typeof next === 'string')
      await askPerson(state, next === 'budget' ? { kind: next } : { kind: next, call: call.id });
    await waitWhilePaused(state);
    if (mustStop(state)) return;
    // Postgres has the decision. After a denial or an expiry this finds the call settled, and runs nothing.
    const step: CallStep = { head, call: call.id, afterChild: child ? true : undefined };
    next = await whileBusy(state, remote(call.tool, state.heartbeatMs).runCall(step));
  } while (next);
}
