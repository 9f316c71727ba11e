import { findClosedHypothesis, findOverBudget, findPath, isBlocker } from './eligibility.js';
import type { Blocker, Path, Situation } from './eligibility.js';
import type { Question } from './beliefs.js';
import { factsRead } from './criteria.js';
import { ONE, sum, times, toMillionths } from './fixed-point.js';
import { forecaster, type Forecast, type Forecaster } from './information-gain.js';
import { latestOf } from './knowledge.js';
import { lookAhead } from './lookahead.js';
import type { ReadyAction } from './playbooks.js';
import type { Exclusion, Ranked } from './receipts.js';
import { runOf, type Run } from './state.js';

const DEFAULT_GAIN = ONE / 2;

/** An expected gain below this is a rounding error. */
const MIN_GAIN = 100;

export interface Plan {
  /** The best action, or what must run first for it. Undefined if none is eligible. */
  choice?: { first: ReadyAction; why: string };
  ranking: Ranked[];
  /** A reason for every action, in case it is not the one that runs. */
  passedOver: Exclusion[];
}

/** What is worked out once for all the actions. */
interface Outlook {
  wanted: Set<string>;
  expired: Set<string>;
  forecast: Forecaster;
}

interface Candidate {
  action: ReadyAction;
  path: Path;
  forecasts: Map<Question, Forecast>;
  ranked: Ranked;
}

export function plan(situation: Situation): Plan {
  const { candidates, excluded } = survey(situation, wantedFacts(situation));
  const ordered = withLookahead(candidates);
  const [best] = ordered;
  if (!best) return { ranking: [], passedOver: excluded };
  const { first } = best.path;
  const outranked = ordered.map(({ action, ranked }): Exclusion => ({
    action: action.name,
    reason: 'outranked',
    detail: action === best.action ? `it waits for ${first.name}` : worthOf(ranked),
  }));
  const worth = worthOf(best.ranked);
  return {
    choice: { first, why: first === best.action ? worth : `${best.action.name} comes after it, with ${worth}` },
    ranking: ordered.map(({ ranked }) => ranked),
    passedOver: [...outranked, ...excluded],
  };
}

/** Why each action did not run, when a rule or the objective decided. Eligible actions get the reason `bar`. */
export function passOver(situation: Situation, blocker: Blocker): Exclusion[] {
  const { candidates, excluded } = survey(situation, wantedFacts(situation));
  return [...candidates.map(({ action }) => ({ action: action.name, ...blocker })), ...excluded];
}

/** The first step of the best way to learn one of these facts, if that step is a `read`. */
export function findReader(situation: Situation, facts: string[]): ReadyAction | undefined {
  const readers = [...situation.playbook.actions.values()].filter(({ reveals }) =>
    reveals.some((fact) => facts.includes(fact)),
  );
  if (readers.length === 0) return undefined;
  return survey(situation, new Set(facts), readers).candidates.find(({ path }) => path.first.isRead)?.path.first;
}

/** Ties go to the action whose name sorts first, so the order in which a playbook is written decides nothing. */
function survey(situation: Situation, wanted: Set<string>, actions = [...situation.playbook.actions.values()]) {
  const { playbook, state, assessment } = situation;
  const expired = new Set([...latestOf(state.knowledge.evidence).keys()].filter((fact) => !assessment.facts.has(fact)));
  const outlook = { wanted, expired, forecast: forecaster(assessment, playbook.actions.size) };
  const candidates: Candidate[] = [];
  const excluded: Exclusion[] = [];
  for (const action of actions) {
    const considered = consider(situation, action, outlook);
    if (isBlocker(considered)) excluded.push({ action: action.name, ...considered });
    else candidates.push(considered);
  }
  candidates.sort((a, b) => b.ranked.score - a.ranked.score || (a.action.name < b.action.name ? -1 : 1));
  return { candidates, excluded };
}

function consider(situation: Situation, action: ReadyAction, outlook: Outlook): Candidate | Blocker {
  const { wanted, expired, forecast } = outlook;
  const run = runOf(situation.state, action.name);
  if (run && !isOutOfDate(action, run, expired))
    return { reason: 'already_run', detail: `its outcome was ${run.outcome}` };
  const path = findClosedHypothesis(situation, action) ?? findPath(situation, action);
  if (isBlocker(path)) return path;

  const forecasts = forecast(action);
  const bits = sum([...forecasts.values()].map((foreseen) => foreseen.bits));
  const isInformative = bits >= MIN_GAIN || [...forecasts.values()].some(({ confirms }) => confirms.length > 0);
  const isWanted = action.reveals.some((fact) => wanted.has(fact));
  if (!isInformative && (action.gain === 0 || !(isWanted || (!run && action.standsAlone))))
    return { reason: 'nothing_to_learn', detail: 'nothing that is still open depends on it' };

  const gain = isInformative ? bits : declaredGain(situation, action);
  const ranked: Ranked = {
    action: action.name,
    basis: isInformative ? 'information' : 'declared',
    gain: gain / ONE,
    cost: path.cost,
    risk: path.risk / ONE,
    score: gain / burdenOf(path),
  };
  return findOverBudget(situation, path.cost) ?? { action, path, forecasts, ranked };
}

/** In millionths. */
function burdenOf({ cost, risk }: Path): number {
  return cost * (ONE + risk);
}

function declaredGain({ playbook, assessment }: Situation, { gain = DEFAULT_GAIN, hypothesis = '' }: ReadyAction) {
  const confidence = toMillionths(assessment.beliefs.get(hypothesis)?.confidence ?? 1);
  return times(times(gain, confidence), playbook.hypotheses.get(hypothesis)?.value ?? ONE);
}

/** A `read` may be planned again when something that it showed has expired. */
function isOutOfDate({ isRead }: ReadyAction, { showed }: Run, expired: Set<string>): boolean {
  return isRead && showed.some((fact) => expired.has(fact));
}

/** Unknown facts that could raise a hypothesis, meet the objective, let an action run, or go to make up a sign. */
function wantedFacts(situation: Situation): Set<string> {
  const { playbook, state, assessment } = situation;
  const isUnknown = (fact: string) => !assessment.facts.has(fact);
  const actions = [...playbook.actions.values()];
  const dormant = [...playbook.hypotheses.values()].filter(({ name }) => assessment.standing(name) === 'dormant');
  const waiting = actions.filter(
    (action) =>
      (runOf(state, action.name)?.showed.some((fact) => action.isRead && isUnknown(fact)) ?? true) &&
      !findClosedHypothesis(situation, action) &&
      (!action.mends || assessment.standing(action.mends) === 'confirmed'),
  );
  // A sign that needs facts from several actions is in no forecast, so its facts are listed here.
  const revealed = actions.map(({ reveals }) => new Set(reveals));
  const scattered = assessment.unread.filter(({ facts, likelihood }) => {
    const needed = facts.filter(isUnknown);
    const isOpen = [...likelihood.keys()].some((name) => assessment.standing(name) === 'open');
    return isOpen && !revealed.some((reveals) => needed.every((fact) => reveals.has(fact)));
  });
  const criteria = [
    playbook.objective,
    ...[...dormant, ...scattered].map(({ when }) => when),
    ...waiting.map(({ requires }) => requires),
  ];
  return new Set(criteria.flatMap(factsRead).filter(isUnknown));
}

/** The top score picks the question. If its cost can be looked ahead, its actions are sorted by expected cost. */
function withLookahead(candidates: Candidate[]): Candidate[] {
  const [question, another] = candidates[0]?.forecasts.keys() ?? [];
  if (!question || another || candidates[0]?.ranked.basis !== 'information') return candidates;
  const options = candidates.flatMap((candidate) => {
    const foreseen = candidate.forecasts.get(question);
    return foreseen ? { ...foreseen, cost: burdenOf(candidate.path) / ONE, candidate } : [];
  });
  const costs = options.length > 1 ? lookAhead(question, options) : undefined;
  if (!costs) return candidates;

  const weighed = options.map(({ candidate }, at) => {
    const expectedCost = (costs[at] ?? 0) / ONE;
    return { ...candidate, ranked: { ...candidate.ranked, expectedCost } };
  });
  weighed.sort((a, b) => a.ranked.expectedCost - b.ranked.expectedCost);
  return [...weighed, ...candidates.filter(({ forecasts }) => !forecasts.has(question))];
}

function worthOf({ basis, gain, cost, risk, expectedCost }: Ranked): string {
  const worth = basis === 'information' ? `${gain.toFixed(2)} bits expected` : `a declared gain of ${gain.toFixed(2)}`;
  const ahead = expectedCost === undefined ? '' : `; by way of it, a diagnosis should cost ${expectedCost.toFixed(2)}`;
  return `${worth} for a cost of ${cost}${risk > 0 ? ` at a risk of ${risk}` : ''}${ahead}`;
}
