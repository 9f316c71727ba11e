// Applies the playbook's `adapt` rules to an action's outcome, to decide what happens next.
import { toMs } from '../kernel/base/durations.js';
import { findOverBudget, findProbeBlocker, type Situation } from './eligibility.js';
import { assess } from './beliefs.js';
import { evaluate } from './criteria.js';
import type { Adaptation, Directive } from './definitions.js';
import { expire } from './knowledge.js';
import { argsOf } from './next-step.js';
import { probeWaitMs } from './probe-waits.js';
import type { ReadyAction } from './playbooks.js';
import type { ActionOutcome, Verification } from './receipts.js';
import { actionOf, replanning, reviewing, stopped, type IssuedAction, type Move, type Result } from './state.js';
import { isProvisional } from './verification.js';
import { actionName } from './wording/phrases.js';

/** What a reviewer is told of an action, if the rule gives no reason. */
const REVIEWED: Record<ActionOutcome, string> = {
  success: 'gave the result that it was looking for',
  false_positive: 'showed that the early signs were misleading',
  confirmed_negative: 'did not give the result that it was looking for',
  blocked: 'could not be done, or could not be checked',
  unknown: 'gave no clear answer',
  needs_review: 'gave a result that a person should look at',
};

export interface VerifiedAction {
  issued: IssuedAction;
  action: ReadyAction;
  call: Result['call'];
  verification: Verification;
}

export function adapt(before: Situation, verified: VerifiedAction): Move {
  const { playbook, state } = before;
  const { maxTransitions } = playbook.limits;
  if (state.transitions >= maxTransitions)
    return stopped(state, 'adaptation_limit', `it has adapted to ${maxTransitions} outcomes, which is maxTransitions`);

  const situation = { ...before, state: { ...state, transitions: state.transitions + 1 } };
  const knowledge = expire(state.knowledge, before.context.now);
  const current = knowledge === state.knowledge ? situation : { ...situation, assessment: assess(playbook, knowledge) };
  const at = playbook.adapt.findIndex((rule) => matches(current, rule, verified));
  const directive = playbook.adapt[at] ?? defaultFor(verified);
  const move = follow(situation, directive, verified);
  return {
    ...move,
    // A probe still sees the facts that its action was planned on, however long an approval took.
    state: move.state.case ? move.state : { ...move.state, knowledge },
    directive: { do: directive.do, rule: at < 0 ? null : at + 1 },
  };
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

function defaultFor({ action, verification }: VerifiedAction): Directive {
  if (isProvisional(action, verification)) return { do: 'verify_actively' };
  return { do: verification.outcome === 'needs_review' ? 'ask_person' : 'replan' };
}

function follow(situation: Situation, directive: Directive, verified: VerifiedAction): Move {
  const { state } = situation;
  const { action, outcome, stage } = verified.verification;
  const cause = `${action} came out ${outcome}`;
  switch (directive.do) {
    case 'complete':
      return stopped(state, 'objective_complete', cause);
    case 'halt':
      return stopped(state, 'halted_by_rule', cause);
    case 'replan':
      return replanning(state, cause);
    case 'ask_person': {
      const reason = directive.reason ?? `${actionName(action)} ${REVIEWED[outcome]}. Approve to go on.`;
      return reviewing(state, { action, reason, waives: false });
    }
    case 'schedule':
      return schedule(situation, directive.action, 0, cause);
    case 'verify_actively':
      return probe(situation, verified.issued);
    case 'retry':
      // If it was the probe that was blocked, retry only the probe. Running the action again would repeat its effect.
      return stage === 'active' && (outcome === 'blocked' || verified.call !== 'ok')
        ? probe(situation, verified.issued, toMs(directive.wait))
        : schedule(situation, action, toMs(directive.wait), cause);
  }
}

/** Puts the action first on the agenda. It is authorised when its turn comes, under the policy at that time. */
function schedule({ playbook, state }: Situation, action: string, waitMs: number, cause: string): Move {
  const { maxSchedules } = playbook.limits;
  actionOf(playbook, action);
  if (state.scheduled.filter((name) => name === action).length >= maxSchedules)
    return stopped(state, 'adaptation_limit', `${action} was scheduled ${maxSchedules} times, which is maxSchedules`);
  // A review's waiver is for the next action only, so it is cleared when another action goes first.
  const names = new Set([action, ...state.agenda.map((each) => each.action)]);
  const agenda = [...names].map((name) => ({ action: name, isWaived: false }));
  const scheduled = [...state.scheduled, action];
  return replanning({ ...state, agenda, scheduled }, `${cause}, so ${action} is next`, waitMs);
}

export function probe(situation: Situation, issued: IssuedAction, retryMs?: number): Move {
  const { playbook, state } = situation;
  const { maxSchedules } = playbook.limits;
  const { name, active } = actionOf(playbook, issued.action);
  if (!active) return replanning(state, `${name} no longer has a probe`);
  if (issued.probes >= maxSchedules)
    return stopped(state, 'adaptation_limit', `${name} was probed ${maxSchedules} times, which is maxSchedules`);

  const action = actionOf(playbook, active.probe);
  const blocker = findProbeBlocker(situation, action, name) ?? findOverBudget(situation, action.cost);
  if (blocker) {
    const runs = state.runs.map((run) => (run.action === name ? { ...run, outcome: 'blocked' as const } : run));
    const blocked = { ...state, runs };
    const why = `${name} cannot be verified without ${action.name}`;
    const move = blocker.reason === 'over_budget' ? stopped(blocked, 'budget', why) : replanning(blocked, why);
    return { ...move, passedOver: [{ action: action.name, ...blocker }] };
  }
  const waitMs = retryMs ?? probeWaitMs(situation.playbook, name, active);
  return {
    state: {
      ...state,
      phase: 'awaiting_active_evidence',
      case: { ...issued, cost: action.cost, probe: action.name, probes: issued.probes + 1 },
      spent: state.spent + action.cost,
    },
    command: { type: 'collect_active_evidence', action: action.name, args: argsOf(situation, action), waitMs },
    why: `to verify ${issued.action}`,
  };
}
