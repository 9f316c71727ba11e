// Chooses the next step of an investigation in the phase `ready`.
import { messageOf } from '../kernel/base/errors.js';
import { asStored, findUnstorable, isDeeperThan, isRecord, type JsonObject } from '../kernel/base/json.js';
import { LIMITS } from '../kernel/base/limits.js';
import { shorten } from '../kernel/base/text.js';
import { authorise, findWaivable, isBlocker, type Blocker, type Situation } from './eligibility.js';
import { describeCriterion, factsRead, evaluate } from './criteria.js';
import { valuesOf } from './knowledge.js';
import { findReader, passOver, plan } from './planner.js';
import type { ReadyAction } from './playbooks.js';
import type { Exclusion, Stop } from './receipts.js';
import { actionOf, InvestigationError, reviewing, stopped, type Move } from './state.js';
import { actionName, whyNotChosen } from './wording/phrases.js';

/** An action that an `adapt` rule asked for comes first, then the objective, then the planner's choice. */
export function chooseNext(situation: Situation, refusals: Exclusion[] = []): Move {
  const { playbook, state } = situation;
  const [asked, ...agenda] = state.agenda;
  if (!asked) return choosePlanned(situation, refusals);

  const action = actionOf(playbook, asked.action);
  const path = authorise(situation, action, true);
  const first = isBlocker(path) ? (findReader(situation, factsAwaited(situation, action, path)) ?? path) : path.first;
  if (isBlocker(first)) {
    const refusal: Exclusion = { action: action.name, ...first, detail: `a rule asked for it, but ${first.detail}` };
    return chooseNext({ ...situation, state: { ...state, agenda } }, [...refusals, refusal]);
  }
  const move = chooseAsked(situation, action, first, asked.isWaived);
  const waiting: Exclusion = { action: action.name, reason: 'outranked', detail: `it waits for ${first.name}` };
  const others = passOver(situation, { reason: 'outranked', detail: `a rule asked for ${action.name}` });
  return explained(move, [...(move.passedOver ?? []), ...refusals, waiting, ...others]);
}

function chooseAsked(situation: Situation, action: ReadyAction, first: ReadyAction, isWaived: boolean): Move {
  if (first !== action) return issue(situation, first, `${action.name}, which a rule asked for, comes after it`);
  const waivable = findWaivable(situation, action);
  if (!waivable) return issue(situation, action, 'a rule asked for it');
  if (isWaived) return issue(situation, action, 'a rule asked for it, and a review allowed it', true);
  const reason = `The playbook calls for ${actionName(action.name)}, but ${whyNotChosen(waivable.reason)}. Approve to run it this once.`;
  return findLimit(situation, action) ?? reviewing(situation.state, { action: action.name, reason, waives: true });
}

/** Facts to read again because they expired during a retry or a review. The action is then delayed, not refused. */
function factsAwaited({ playbook, assessment }: Situation, action: ReadyAction, { reason }: Blocker): string[] {
  const { name = '', when } = playbook.hypotheses.get(action.hypothesis ?? '') ?? {};
  const isDormant = reason === 'hypothesis_not_open' && assessment.standing(name) === 'dormant';
  const criterion = reason === 'requirement_unmet' ? action.requires : isDormant ? when : undefined;
  if (!criterion || evaluate(criterion, { ...assessment, isPartial: true }).truth !== undefined) return [];
  return factsRead(criterion).filter((fact) => !assessment.facts.has(fact));
}

/** Every action but the one that the command names gets one reason: the first that is given for it. */
function explained(move: Move, reasons: Exclusion[]): Move {
  const met = new Set('action' in move.command ? [move.command.action] : []);
  return { ...move, passedOver: reasons.filter(({ action }) => !met.has(action) && met.add(action)) };
}

function choosePlanned(situation: Situation, refusals: Exclusion[]): Move {
  const { playbook, state, assessment } = situation;
  const { objective } = playbook;
  if (objective && evaluate(objective, assessment).truth) {
    const others = passOver(situation, { reason: 'nothing_to_learn', detail: 'the objective holds' });
    const move = stopped(state, 'objective_complete', `the objective holds: ${describeCriterion(objective)}`);
    return explained(move, [...refusals, ...others]);
  }

  const { choice, ranking, passedOver } = plan(situation);
  const reasons = [...refusals, ...passedOver];
  const move = choice ? issue(situation, choice.first, choice.why) : finish(situation, reasons);
  return explained({ ...move, ranking }, [...(move.passedOver ?? []), ...reasons]);
}

function finish(situation: Situation, reasons: Exclusion[]): Move {
  const { playbook, state } = situation;
  if (reasons.some(({ reason }) => reason === 'over_budget'))
    return stopped(state, 'budget', 'what is left to do costs more than is left of maxCost');
  const unsettled = playbook.objective ? 'the objective is not met' : describeUnsettled(situation);
  return unsettled
    ? stopped(state, 'no_eligible_action', `no action is eligible, and ${unsettled}`)
    : stopped(state, 'objective_complete', 'every hypothesis is settled, and nothing is left to do');
}

/** A hypothesis that is dormant only because an action failed to show its facts has not been ruled out. */
function describeUnsettled({ playbook, assessment }: Situation): string | undefined {
  const revealed = [...playbook.actions.values()].flatMap(({ reveals }) => reveals);
  const unsettled = [...playbook.hypotheses.values()].filter(({ name, when }) => {
    if (assessment.standing(name) !== 'dormant' || !when) return assessment.standing(name) === 'open';
    const isMissing = factsRead(when).some((fact) => revealed.includes(fact) && !assessment.facts.has(fact));
    return isMissing && evaluate(when, { ...assessment, isPartial: true }).truth === undefined;
  });
  return unsettled.length > 0 ? `these are not settled: ${unsettled.map(({ name }) => name).join(', ')}` : undefined;
}

/** Stops before an action if the limits leave no transition for its outcome, or for its probe's. */
function findLimit({ playbook, state }: Situation, { name, active }: ReadyAction): Move | undefined {
  const { maxCycles, maxTransitions } = playbook.limits;
  const reached = (stop: Stop, detail: string): Move => ({
    ...stopped(state, stop, `${name} would be next, but ${detail}`),
    passedOver: [{ action: name, reason: 'over_limit', detail }],
  });
  if (state.cycles >= maxCycles) return reached('cycle_limit', `maxCycles is ${maxCycles}`);
  if (state.transitions + (active ? 2 : 1) > maxTransitions)
    return reached('adaptation_limit', `maxTransitions is ${maxTransitions}`);
  return undefined;
}

function issue(situation: Situation, action: ReadyAction, why: string, isWaived = false): Move {
  const { state, assessment } = situation;
  const limited = findLimit(situation, action);
  if (limited) return limited;

  const { name, cost, mends, verifies } = action;
  const issued = {
    subject: state.subject,
    action: name,
    claims: verifies.filter((hypothesis) => assessment.standing(hypothesis) === 'open'),
    mends,
    revision: state.knowledge.revision,
    cost,
    isWaived,
    baseline: [...assessment.facts.values()].map(({ id }) => id),
    probe: null,
    probes: 0,
  };
  const totals = { cycles: state.cycles + 1, spent: state.spent + cost };
  return {
    state: { ...state, phase: 'awaiting_passive_evidence', case: issued, ...totals },
    command: { type: 'execute', action: name, args: argsOf(situation, action) },
    why,
  };
}

export function argsOf({ playbook, state, assessment }: Situation, { name, definition }: ReadyAction): JsonObject {
  const { args = {} } = definition;
  try {
    const value: unknown =
      typeof args === 'function'
        ? args(valuesOf(assessment.facts), state.subject, { settings: playbook.settings })
        : args;
    if (value instanceof Promise) value.catch(() => {});
    if (!isRecord(value) || isDeeperThan(value, LIMITS.nesting) || findUnstorable(value, 'args'))
      throw new Error('it must give an object of plain JSON, and not a promise');
    return asStored(value) as JsonObject;
  } catch (error) {
    throw new InvestigationError('planning_failed', `the args of ${name} failed (${shorten(messageOf(error), 600)})`);
  }
}
