// What the workflow needs to know before it adapts: which `adapt` rule matches an outcome, and whether a probe could run.
import { toMs } from '../kernel/base/durations.js';
import { findOverBudget, findProbeBlocker, type Situation } from './eligibility.js';
import { evaluate } from './criteria.js';
import type { Adaptation } from './definitions.js';
import type { ReadyAction } from './playbooks.js';
import type { NextDirective, ProbeStatus } from './protocol.js';
import type { Exclusion, Verification } from './receipts.js';
import { actionOf, type IssuedAction, type Result } from './state.js';
import { isProvisional } from './verification.js';

export interface VerifiedAction {
  action: ReadyAction;
  call: Result['call'];
  verification: Verification;
}

/** The first rule that matches. */
export function findDirective(situation: Situation, verified: VerifiedAction): NextDirective | undefined {
  const { playbook, state } = situation;
  const found = playbook.adapt.find((rule) => matches(situation, rule, verified));
  if (!found) return undefined;
  const rule = playbook.adapt.indexOf(found) + 1;
  if (found.do !== 'schedule' && found.do !== 'retry') return { do: found.do, rule };
  const [action, waitMs] = found.do === 'schedule' ? [found.action, 0] : [verified.action.name, toMs(found.wait)];
  const times = state.scheduled.filter((name) => name === action).length;
  return { do: found.do, rule, target: { action, times, waitMs } };
}

function matches({ assessment }: Situation, rule: Adaptation, { action, call, verification }: VerifiedAction): boolean {
  const { on, of = action.name, stage, when } = rule;
  // Otherwise "on success, complete" would end the investigation before the probe had run.
  if (stage ? stage !== verification.stage : isProvisional(action, verification)) return false;
  if (rule.do === 'verify_actively' && !action.active) return false;
  const schedulesItself = rule.do === 'schedule' && rule.action === action.name;
  // Otherwise "on success, schedule the report" would run the report again after each report.
  if (schedulesItself && !rule.of) return false;
  // A call that a person or a policy denied is not retried.
  if (call === 'refused' && (schedulesItself || rule.do === 'retry' || rule.do === 'verify_actively')) return false;
  const holds = !when || evaluate(when, assessment).truth === true;
  return [on].flat().includes(verification.outcome) && [of].flat().includes(action.name) && holds;
}

/** `exclusion` is for the receipt, in case the probe is wanted and may not run. */
export function checkProbe(situation: Situation, issued: IssuedAction): { status: ProbeStatus; exclusion?: Exclusion } {
  const { active } = actionOf(situation.playbook, issued.action);
  const times = issued.probes;
  if (!active) return { status: { times, obstacle: 'no_probe' } };
  const probe = actionOf(situation.playbook, active.probe);
  const blocker = findProbeBlocker(situation, probe, issued.action) ?? findOverBudget(situation, probe.cost);
  if (!blocker) return { status: { times } };
  const obstacle = blocker.reason === 'over_budget' ? 'over_budget' : 'ineligible';
  return { status: { times, obstacle }, exclusion: { action: probe.name, ...blocker } };
}
