// The phase `plan`: finds the action that should run next. The workflow decides whether it does.
import { authorise, findWaivable, isBlocker, type Blocker, type Situation } from './eligibility.js';
import { factsRead, evaluate } from './criteria.js';
import { findReader, passOver, plan } from './planner.js';
import type { ReadyAction } from './playbooks.js';
import type { Exclusion, Origin, Ranked } from './receipts.js';
import { actionOf, type State } from './state.js';
import { actionName, whyNotChosen } from './wording/phrases.js';

export interface Choice {
  action: string;
  origin: Origin;
  /** For an action that needs a review, what the reviewer is told. */
  why: string;
  needsReview?: true;
}

export interface NextStep {
  /** Without the actions on its agenda that may not run. */
  state: State;
  choice?: Choice;
  ranking?: Ranked[];
  /** An action may have several reasons. The first one counts. */
  passedOver: Exclusion[];
}

/** An action that an `adapt` rule asked for comes before the planner's choice. */
export function chooseNext(situation: Situation, refusals: Exclusion[] = []): NextStep {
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
  const waiting: Exclusion = { action: action.name, reason: 'outranked', detail: `it waits for ${first.name}` };
  const others = passOver(situation, { reason: 'outranked', detail: `a rule asked for ${action.name}` });
  const choice = chooseAsked(situation, action, first, asked.isWaived);
  return { state, choice, passedOver: [...refusals, waiting, ...others] };
}

function chooseAsked(situation: Situation, asked: ReadyAction, first: ReadyAction, isWaived: boolean): Choice {
  const action = first.name;
  if (first !== asked) return { action, origin: 'rule', why: `${asked.name}, which a rule asked for, comes after it` };
  const waivable = findWaivable(situation, asked);
  if (!waivable) return { action, origin: 'rule', why: 'a rule asked for it' };
  if (isWaived) return { action, origin: 'person', why: 'a rule asked for it, and a review allowed it' };
  const why = `The playbook calls for ${actionName(action)}, but ${whyNotChosen(waivable.reason)}. Approve to run it this once.`;
  return { action, origin: 'rule', why, needsReview: true };
}

/** Facts to read again because they expired during a retry or a review. The action is then delayed, not refused. */
function factsAwaited({ playbook, assessment }: Situation, action: ReadyAction, { reason }: Blocker): string[] {
  const { name = '', when } = playbook.hypotheses.get(action.hypothesis ?? '') ?? {};
  const isDormant = reason === 'hypothesis_not_open' && assessment.standing(name) === 'dormant';
  const criterion = reason === 'requirement_unmet' ? action.requires : isDormant ? when : undefined;
  if (!criterion || evaluate(criterion, { ...assessment, isPartial: true }).truth !== undefined) return [];
  return factsRead(criterion).filter((fact) => !assessment.facts.has(fact));
}

function choosePlanned(situation: Situation, refusals: Exclusion[]): NextStep {
  const { choice, ranking, passedOver } = plan(situation);
  return {
    state: situation.state,
    choice: choice && { action: choice.first.name, origin: 'planner', why: choice.why },
    ranking,
    passedOver: [...refusals, ...passedOver],
  };
}
