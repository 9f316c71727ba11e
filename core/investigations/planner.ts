import { findOverBudget, findPath, findUnmotivated, isBar, type Bar, type Path, type Situation } from './authority.js';
import type { Question } from './beliefs.js';
import { factsRead } from './criteria.js';
import { ONE, sum, times, toMillionths } from './fixed-point.js';
import { expectedGain, forecast, type Forecast } from './information.js';
import { latestOf } from './knowledge.js';
import { lookAhead } from './lookahead.js';
import type { ReadyAction } from './playbooks.js';
import type { Exclusion, Ranked } from './receipts.js';
import { runOf } from './state.js';

const DEFAULT_GAIN = ONE / 2;

/** Below this, an expected gain is rounding. */
const LEAST_GAIN = 100;

export interface Plan {
  /** The best action, and what must run first for it. Undefined if none is eligible. */
  choice?: { goal: string; first: ReadyAction; why: string };
  ranking: Ranked[];
  passedOver: Exclusion[];
}

interface Candidate {
  action: ReadyAction;
  path: Path;
  forecasts: Map<Question, Forecast>;
  ranked: Ranked;
}

/** Ties go to the action whose name sorts first, so the order in which a playbook is written decides nothing. */
export function plan(situation: Situation): Plan {
  const wanted = wantedFacts(situation);
  const candidates: Candidate[] = [];
  const excluded: Exclusion[] = [];
  for (const action of situation.playbook.actions.values()) {
    const judged = consider(situation, action, wanted);
    if (isBar(judged)) excluded.push({ action: action.name, ...judged });
    else candidates.push(judged);
  }
  candidates.sort((a, b) => b.ranked.score - a.ranked.score || (a.action.name < b.action.name ? -1 : 1));

  const ordered = withLookahead(candidates);
  const [best, ...others] = ordered;
  if (!best) return { ranking: [], passedOver: excluded };
  const outranked = others.map(({ ranked }): Exclusion => ({
    action: ranked.action,
    reason: 'outranked',
    detail: worthOf(ranked),
  }));
  return {
    choice: { goal: best.action.name, first: best.path.first, why: worthOf(best.ranked) },
    ranking: ordered.map(({ ranked }) => ranked),
    passedOver: [...outranked, ...excluded].filter(({ action }) => action !== best.path.first.name),
  };
}

function consider(situation: Situation, action: ReadyAction, wanted: Set<string>): Candidate | Bar {
  const { state, assessment } = situation;
  const run = runOf(state, action.name);
  if (run && !isOutOfDate(situation, action))
    return { reason: 'already_run', detail: `its outcome was ${run.outcome}` };
  const path = findUnmotivated(situation, action) ?? findPath(situation, action);
  if (isBar(path)) return path;

  const forecasts = new Map<Question, Forecast>();
  for (const question of assessment.questions) {
    const foreseen = forecast(action, question, assessment);
    if (foreseen) forecasts.set(question, foreseen);
  }
  const bits = sum([...forecasts].map(([question, foreseen]) => expectedGain(question, foreseen)));
  const isInformative = bits >= LEAST_GAIN || [...forecasts.values()].some(({ confirms }) => confirms.length > 0);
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
function isOutOfDate({ state }: Situation, { name, isRead }: ReadyAction): boolean {
  const { evidence, expired } = state.knowledge;
  const own = runOf(state, name)?.evidence ?? [];
  return isRead && [...latestOf(evidence).values()].some(({ id }) => own.includes(id) && expired.includes(id));
}

/** Unknown facts that could raise a hypothesis, meet the objective, or let an action run. */
function wantedFacts(situation: Situation): Set<string> {
  const { playbook, state, assessment } = situation;
  const dormant = [...playbook.hypotheses.values()].filter(({ name }) => assessment.standing(name) === 'dormant');
  const waiting = [...playbook.actions.values()].filter(
    (action) =>
      !runOf(state, action.name) &&
      !findUnmotivated(situation, action) &&
      (!action.mends || assessment.standing(action.mends) === 'confirmed'),
  );
  const criteria = [playbook.objective, ...dormant.map(({ when }) => when), ...waiting.map(({ requires }) => requires)];
  return new Set(criteria.flatMap(factsRead).filter((fact) => !assessment.facts.has(fact)));
}

/** The best score says which question to work on. Where its end can be foreseen, the cheapest way there comes first. */
function withLookahead(candidates: Candidate[]): Candidate[] {
  const [question, another] = candidates[0]?.forecasts.keys() ?? [];
  if (!question || another || candidates[0]?.ranked.basis !== 'information') return candidates;
  const options = candidates.flatMap((candidate) => {
    const foreseen = candidate.forecasts.get(question);
    return foreseen ? { ...foreseen, cost: burdenOf(candidate.path) / ONE, candidate } : [];
  });
  const costs = options.length > 1 ? lookAhead(question, options) : undefined;
  if (!costs) return candidates;

  const weighed = options
    .map(({ candidate }, at) => ({
      ...candidate,
      ranked: { ...candidate.ranked, expectedCost: (costs[at] ?? 0) / ONE },
    }))
    .sort((a, b) => a.ranked.expectedCost - b.ranked.expectedCost);
  return [...weighed, ...candidates.filter(({ forecasts }) => !forecasts.has(question))];
}

function worthOf({ basis, gain, cost, risk, expectedCost }: Ranked): string {
  const worth = basis === 'information' ? `${gain.toFixed(2)} bits expected` : `a declared gain of ${gain.toFixed(2)}`;
  const ahead = expectedCost === undefined ? '' : `; by way of it, a diagnosis should cost ${expectedCost.toFixed(2)}`;
  return `${worth} for a cost of ${cost}${risk > 0 ? ` at a risk of ${risk}` : ''}${ahead}`;
}
