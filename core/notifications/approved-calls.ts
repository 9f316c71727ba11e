// What people are told when a call that they approved does not succeed.
import type { CallOutput, CallResult } from '../kernel/calls/results.js';
import type { NewNotification } from './notifications.js';
import type { Topic } from './topics.js';

export type CallTopic = Extract<Topic, `call_${string}`>;

interface ApprovedCall {
  runs: number;
  output: CallOutput | null;
  result: CallResult | null;
}

/** Returns undefined if the call succeeded or is still going. `isInDoubt` if a person is being asked whether it ran. */
export function troubleWith({ runs, output, result }: ApprovedCall, isInDoubt: boolean): CallTopic | undefined {
  if (output) return output.ok ? undefined : 'call_failed';
  if (!result) return isInDoubt ? 'call_unknown' : undefined;
  if (result.status === 'ok') return undefined;
  if (result.status === 'unknown') return 'call_unknown';
  return runs > 0 ? 'call_failed' : 'call_not_run';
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
): NewNotification {
  const title = {
    call_failed: `${tool} was approved, then failed`,
    call_unknown: `${tool} was approved, but its outcome is unknown`,
    call_not_run: `${agent} did not run ${tool}, which was approved`,
  }[topic];
  return { title, body: `${agent} asked for it in a job of ${user}. ${ADVICE[topic]}` };
}
