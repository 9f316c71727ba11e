// Estimates the total cost of reaching a diagnosis. The most informative action is often not worth its cost, when the
// likeliest cause can be verified directly. Only +, * and / are used, whose results IEEE 754 fixes on every machine.
import type { Question } from './beliefs.js';
import { ONE, sum } from './fixed-point.js';
import type { Forecast } from './information-gain.js';

/** Roughly the most branches that are explored for one choice. */
const MAX_FUTURES = 4000;

export interface Option extends Forecast {
  cost: number;
}

/**
 * For each option, what reaching the diagnosis is expected to cost if it comes first. Undefined unless the options can
 * verify each of the question's hypotheses by itself, since there is no diagnosis to reach without that.
 */
export function lookAhead(question: Question, options: Option[]): number[] | undefined {
  const toVerify = question.hypotheses.map((_, at) =>
    Math.min(...options.flatMap(({ confirms, cost }) => (confirms.length === 1 && confirms[0] === at ? cost : []))),
  );
  if (toVerify.includes(Infinity)) return undefined;

  /** Weights are not normalised, so each cost is already multiplied by the chance of getting there. */
  function costWith(option: Option, weights: number[], left: Option[], depth: number): number {
    const rest = left.filter((each) => each !== option && !each.signs.some((sign) => option.signs.includes(sign)));
    let total = option.cost * sum(weights);
    for (const outcome of option.outcomes) {
      const after = weights.map((weight, at) => (weight * (outcome[at] ?? 0)) / ONE);
      let best = verifyInTurn(after, toVerify);
      for (const next of depth > 1 && best > 0 ? rest : [])
        best = Math.min(best, costWith(next, after, rest, depth - 1));
      total += best;
    }
    return total;
  }

  const breadth = sum(options.map(({ outcomes }) => outcomes.length));
  let depth = 1;
  for (let futures = breadth * breadth; futures <= MAX_FUTURES && depth < options.length; futures *= breadth) depth++;
  return options.map((option) => Math.round(costWith(option, question.chances, options, depth)));
}

/** The expected cost of verifying hypotheses in order of chance over cost, until one is confirmed or none is left. */
function verifyInTurn(weights: number[], costs: number[]): number {
  const open = costs.map((cost, at) => ({ cost, weight: weights[at] ?? 0 })).filter(({ weight }) => weight > 0);
  open.sort((a, b) => b.weight * a.cost - a.weight * b.cost);
  let [total, unsettled] = [0, sum(weights)];
  for (const { cost, weight } of open) [total, unsettled] = [total + cost * unsettled, unsettled - weight];
  return total;
}
