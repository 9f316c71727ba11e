import type { Approval } from '../../core/kernel/calls/approvals.js';
import { describeStatus } from '../../core/kernel/calls/call-outcomes.js';
import { Badge, labelOf, type Tone } from '../ui/states.js';

/** By the outcome of the call, or else by the approval's status. */
const TONES: Record<string, Tone | undefined> = {
  not_started: 'info',
  running: 'info',
  succeeded: 'good',
  failed: 'bad',
  unknown: 'warn',
  not_run: 'warn',
  pending: 'warn',
  approved: 'good',
  expired: 'warn',
};

export function toneOf({ status, pendingAnswer, callOutcome }: Approval): Tone {
  return pendingAnswer ? 'info' : (TONES[callOutcome?.status ?? status] ?? 'neutral');
}

/** Use this for an approval, and not `Status`, which would show a call that failed as plainly approved. */
export function ApprovalStatus({ approval }: { approval: Approval }) {
  return <Badge tone={toneOf(approval)}>{labelOf(describeStatus(approval))}</Badge>;
}
