// What people are told when a call that they approved does not succeed.
import { callOutcomeOf, type ApprovedCall } from '../kernel/calls/call-outcomes.js';
import type { NewNotification } from './notifications.js';
import type { Topic } from './topics.js';

export type CallTopic = Extract<Topic, `call_${string}`>;

/** Returns undefined if the call succeeded, is still going, or waits for a new approval. */
export function troubleWith(call: ApprovedCall): CallTopic | undefined {
  const { status } = callOutcomeOf(call, { readsJob: false });
  return status === 'failed' || status === 'unknown' || status === 'not_run' ? `call_${status}` : undefined;
}

const ADVICE: Record<CallTopic, string> = {
  call_failed: 'It ran, but did not succeed. Check whether it still needs doing.',
  call_unknown: 'It timed out or was cut off, and may have run. Check before you repeat it.',
  call_not_run: 'Its job stopped, or its tool or permissions changed, before it could start.',
};

/** This text is sent to outside channels, so it holds neither the call's arguments nor its error. */
export function approvedCallText(
  topic: CallTopic,
  { tool, agent, user }: Record<'tool' | 'agent' | 'user', string>,
  hasEarlierRun: boolean,
): NewNotification {
  const title = {
    call_failed: `${tool} was approved, then failed`,
    call_unknown: `${tool} was approved, but its outcome is unknown`,
    call_not_run: `${agent} did not run ${tool}, which was approved`,
  }[topic];
  const earlier = hasEarlierRun ? ' An earlier run may have had an effect, so check before you repeat it.' : '';
  const advice = ADVICE[topic] + (topic === 'call_unknown' ? '' : earlier);
  return { title, body: `${agent} asked for it in a job of ${user}. ${advice}` };
}
