import type { GATEWAY_ACTIVITIES } from '../../activities/gateway/feature.js';
import type { JobResult } from '../../core/kernel/jobs/protocol.js';
import { remote } from '../kernel/activities.js';
import { settleToolCalls } from '../kernel/calls.js';
import { continueAsNewIfDue, finish } from '../kernel/endings.js';
import { waitWhilePaused } from '../kernel/interventions.js';
import { sync, waitForQueuedSteps, whileBusy, type JobState } from '../kernel/state.js';

/** Makes one call for an MCP client. It asks no model, and runs neither the agent's `prompt` nor its `conclude`. */
export async function gatewayLoop(state: JobState): Promise<JobResult> {
  state.concludes = false;
  if (!state.head) {
    const worker = remote<typeof GATEWAY_ACTIVITIES>("Check the MCP client's call", state.heartbeatMs);
    const { head, calls } = await whileBusy(state, worker.issueGatewayCall());
    Object.assign(state, { head, calls });
    if (!head) await sync(state);
  }
  await settleToolCalls(state);

  while (!state.result) {
    await waitWhilePaused(state);
    await continueAsNewIfDue(state);
    await finish(state);
  }
  // Signals that arrived after the job ended must still get a recorded refusal.
  await waitForQueuedSteps(state);
  return state.result;
}
