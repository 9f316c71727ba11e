// Reads from the log what became of the fix for each confirmed problem.
import type { LogEntry } from '../../kernel/jobs/log.js';
import { CALL_PROBLEMS } from '../call-problems.js';
import type { Verification } from '../receipts.js';
import type { Names } from './names.js';

export type FixState =
  /** Chosen, but its call has not been made, or waits for approval. */
  | 'chosen'
  | 'waiting'
  /** Its call has no result yet. */
  | 'started'
  | 'denied'
  | 'expired'
  | 'failed'
  /** It may or may not have run. */
  | 'unsure'
  /** It ran, and said that it could not do its work. */
  | 'blocked'
  /** It ran, and nothing has shown whether it worked. */
  | 'unchecked'
  | 'useless'
  /** Its own result says that it worked. */
  | 'reported'
  /** A later check showed that it worked. */
  | 'verified';

export interface Fix {
  action: string;
  state: FixState;
}

const STATE_BY_RESULT: Partial<Record<string, FixState>> = {
  ok: 'unchecked',
  error: 'failed',
  invalid: 'failed',
  denied: 'denied',
  expired: 'expired',
};

/** By hypothesis, the last fix that was chosen for it and not dropped before it began. */
export function fixesIn(entries: LogEntry[], names: Names): Map<string, Fix> {
  const fixes: (Fix & { hypothesis: string })[] = [];
  for (const entry of entries) {
    const action = entry.type === 'step' ? entry.verification?.action : 'tool' in entry ? entry.tool : undefined;
    const fix = fixes.findLast((each) => each.action === action);
    if (fix && entry.type === 'tool_result' && entry.status === 'skipped') fixes.splice(fixes.indexOf(fix), 1);
    else if (fix) fix.state = stateAfter(entry, fix.state);

    if (entry.type !== 'step' || entry.command.type !== 'execute') continue;
    const hypothesis = names.mends(entry.command.action);
    if (hypothesis) fixes.push({ hypothesis, action: entry.command.action, state: 'chosen' });
  }
  return new Map(fixes.map(({ hypothesis, ...fix }) => [hypothesis, fix]));
}

function stateAfter(entry: LogEntry, state: FixState): FixState {
  if (entry.type === 'tool_call') return 'started';
  if (entry.type === 'tool_result') return STATE_BY_RESULT[entry.status] ?? 'unsure';
  if (entry.type === 'approval') {
    if (entry.kind === 'unknown_outcome') return 'unsure';
    if (entry.status === 'pending') return 'waiting';
    return state !== 'waiting'
      ? state
      : entry.status === 'approved'
        ? 'started'
        : (STATE_BY_RESULT[entry.status] ?? 'chosen');
  }
  return entry.type === 'step' && entry.verification ? stateByVerdict(entry.verification, state) : state;
}

function stateByVerdict({ stage, outcome, why }: Verification, state: FixState): FixState {
  if (outcome === 'false_positive' || outcome === 'confirmed_negative') return 'useless';
  if (stage === 'active') return outcome === 'success' ? 'verified' : state;
  // A sub-agent that failed or was cancelled has the result `error`, whatever it had done by then.
  if (state === 'failed' && why !== CALL_PROBLEMS.failed) return why === CALL_PROBLEMS.unknown ? 'unsure' : 'denied';
  if (state !== 'unchecked') return state;
  return outcome === 'blocked' ? 'blocked' : outcome === 'success' ? 'reported' : state;
}
