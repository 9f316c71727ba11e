// The machine's moves out of `ready`.
import { messageOf } from '../errors.js';
import { asStored, findUnstorable, isDeeperThan, isRecord, type JsonObject } from '../json.js';
import { LIMITS } from '../limits.js';
import { shorten } from '../text.js';
import { authorise, findWaivable, isBar, type Situation } from './authority.js';
import { describeCriterion, factsRead, judge } from './criteria.js';
import { InvestigationError } from './errors.js';
import { valuesOf } from './knowledge.js';
import { plan } from './planner.js';
import type { ReadyAction } from './playbooks.js';
import type { Exclusion } from './receipts.js';
import { actionOf, reviewing, stopped, type Move } from './state.js';

/** What adaptation asked for comes first, then the objective, then the planner's choice. */
export function chooseNext(situation: Situation): Move {
  const { playbook, state } = situation;
  const [asked, ...agenda] = state.agenda;
  if (!asked) return choosePlanned(situation);

  const action = actionOf(playbook, asked.action);
  const path = authorise(situation, action, true);
  if (isBar(path)) {
    const move = chooseNext({ ...situation, state: { ...state, agenda } });
    const refusal: Exclusion = { action: action.name, ...path, detail: `a rule asked for it, but ${path.detail}` };
    return { ...move, passedOver: [refusal, ...(move.passedOver ?? []).filter((each) => each.action !== action.name)] };
  }
  if (path.first !== action)
    return issue(situation, path.first, `${action.name}, which a rule asked for, comes after it`);
  const waivable = findWaivable(situation, action);
  if (!waivable) return issue(situation, action, 'a rule asked for it');
  if (asked.isWaived) return issue(situation, action, 'a rule asked for it, and a review allowed it', true);
  const reason = `A rule asks for ${action.name}, but ${waivable.detail}. Approve to run it this once.`;
  return reviewing(state, { action: action.name, reason, waives: true });
}

function choosePlanned(situation: Situation): Move {
  const { playbook, state, assessment } = situation;
  const { objective } = playbook;
  if (objective && judge(objective, assessment).truth)
    return stopped(state, 'objective_complete', `the objective holds: ${describeCriterion(objective)}`);

  const { choice, ...reasons } = plan(situation);
  if (choice) {
    const { goal, first, why } = choice;
    return {
      ...issue(situation, first, first.name === goal ? why : `${goal} comes after it, with ${why}`),
      ...reasons,
    };
  }
  if (reasons.passedOver.some(({ reason }) => reason === 'over_budget'))
    return { ...stopped(state, 'budget', 'what is left to do costs more than is left of maxCost'), ...reasons };
  const unsettled = objective ? 'the objective is not met' : describeUnsettled(situation);
  const move = unsettled
    ? stopped(state, 'no_eligible_action', `no action is eligible, and ${unsettled}`)
    : stopped(state, 'objective_complete', 'every hypothesis is settled, and nothing is left to do');
  return { ...move, ...reasons };
}

/** A hypothesis that is dormant only because an action failed to show its facts has not been ruled out. */
function describeUnsettled({ playbook, assessment }: Situation): string | undefined {
  const revealed = [...playbook.actions.values()].flatMap(({ reveals }) => reveals);
  const unsettled = [...playbook.hypotheses.values()].filter(({ name, when }) => {
    if (assessment.standing(name) !== 'dormant' || !when) return assessment.standing(name) === 'open';
    const isMissing = factsRead(when).some((fact) => revealed.includes(fact) && !assessment.facts.has(fact));
    return isMissing && judge(when, { ...assessment, isPartial: true }).truth === undefined;
  });
  return unsettled.length > 0 ? `these are not settled: ${unsettled.map(({ name }) => name).join(', ')}` : undefined;
}

function issue(situation: Situation, action: ReadyAction, why: string, isWaived = false): Move {
  const { playbook, state, assessment } = situation;
  const { maxCycles } = playbook.limits;
  if (state.cycles >= maxCycles)
    return stopped(state, 'cycle_limit', `${action.name} would be next, but maxCycles is ${maxCycles}`);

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
  return {
    state: {
      ...state,
      phase: 'awaiting_passive_evidence',
      case: issued,
      cycles: state.cycles + 1,
      spent: state.spent + cost,
    },
    command: { type: 'execute', action: name, args: argsOf(situation, action) },
    why,
  };
}

export function argsOf({ state, assessment }: Situation, { name, definition }: ReadyAction): JsonObject {
  const { args = {} } = definition;
  try {
    const value: unknown = typeof args === 'function' ? args(valuesOf(assessment.facts), state.subject) : args;
    if (value instanceof Promise) value.catch(() => {});
    if (!isRecord(value) || isDeeperThan(value, LIMITS.nesting) || findUnstorable(value, 'args'))
      throw new Error('it must give an object of plain JSON, and not a promise');
    return asStored(value) as JsonObject;
  } catch (error) {
    throw new InvestigationError('planning_failed', `the args of ${name} failed (${shorten(messageOf(error), 600)})`);
  }
}
