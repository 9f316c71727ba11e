// Exact expected costs of other policies on a fault model. Nothing here is shared with the planner.
import type { Model } from './planner-models.js';

/** A test, or the verification of one fault. `ifYes` is the chance of a yes under each answer. */
interface Step {
  cost: number;
  ifYes: number[];
  verifies: boolean;
}

/** `weights` are the joint chances of each answer and all that has been seen. */
type Score = (step: Step, weights: number[]) => number;

const total = (numbers: number[]) => numbers.reduce((a, b) => a + b, 0);

export function after(weights: number[], ifYes: number[], isYes: boolean): number[] {
  return weights.map((weight, at) => weight * (isYes ? (ifYes[at] ?? 0) : 1 - (ifYes[at] ?? 0)));
}

export function stepsOf({ priors, tests, verifyCosts }: Model): Step[] {
  return [
    ...tests.map(({ cost, likelihoods }) => ({ cost, ifYes: likelihoods, verifies: false })),
    ...verifyCosts.map((cost, fault) => ({ cost, ifYes: priors.map((_, at) => Number(at === fault)), verifies: true })),
  ];
}

/** It ends when a fault is confirmed or all are rejected. Without a `score`, it takes the best of all steps everywhere. */
function expectedCost(model: Model, score?: Score): number {
  const steps = stepsOf(model);
  // A state is a digit for each step: not taken, no, and for a test also yes.
  let states = 1;
  const places = steps.map(({ verifies }) => (states *= verifies ? 2 : 3) / (verifies ? 2 : 3));
  const known = new Float64Array(states).fill(-1);

  function from(state: number, weights: number[], left: number[]): number {
    const mass = total(weights);
    if (mass === 0 || !left.some((at) => steps[at]?.verifies)) return 0;
    const next = (to: number, at: number, step: Step, isYes: boolean) => {
      const cost = known[to] ?? -1;
      return cost >= 0
        ? cost
        : from(
            to,
            after(weights, step.ifYes, isYes),
            left.filter((other) => other !== at),
          );
    };
    const scores = score ? left.map((at) => (steps[at] ? score(steps[at], weights) : 0)) : [];
    const choices = score ? [left[scores.indexOf(Math.max(...scores))] ?? 0] : left;
    let best = Infinity;
    for (const at of choices) {
      const [step, place = 0] = [steps[at], places[at]];
      if (!step) continue;
      const ifYes = step.verifies ? 0 : next(state + 2 * place, at, step, true);
      best = Math.min(best, step.cost * mass + ifYes + next(state + place, at, step, false));
    }
    return (known[state] = best);
  }
  return from(0, model.priors, [...steps.keys()]);
}

export function optimalCost(model: Model): number {
  return expectedCost(model);
}

/** Mutual information over cost, with no lookahead. A tie goes to verifying the likeliest fault. */
export function greedyCost(model: Model): number {
  const bits = (p: number) => (p <= 0 || p >= 1 ? 0 : -p * Math.log2(p) - (1 - p) * Math.log2(1 - p));
  return expectedCost(model, ({ cost, ifYes, verifies }, weights) => {
    const mass = total(weights);
    const noise = total(weights.map((weight, at) => weight * bits(ifYes[at] ?? 0))) / mass;
    const yes = total(after(weights, ifYes, true)) / mass;
    const gain = bits(yes) - noise;
    return ((gain < 1e-12 ? 0 : gain) + (verifies ? 1e-9 * (1 + yes) : 0)) / cost;
  });
}

/**
 * Declared gain times confidence over cost, with every value 1 and exact Bayesian confidence. A verification declares 1
 * for its fault. A test declares `scale` times the spread of its likelihoods, for the likeliest of the faults that it
 * points to most.
 */
export function declaredCost(model: Model, scale: number): number {
  const faults = [...model.verifyCosts.keys()];
  return expectedCost(model, ({ cost, ifYes, verifies }, weights) => {
    const [motive = 0] = faults.toSorted(
      (a, b) => (ifYes[b] ?? 0) - (ifYes[a] ?? 0) || (model.priors[b] ?? 0) - (model.priors[a] ?? 0),
    );
    const gain = verifies ? 1 : Math.min(1, scale * (Math.max(...ifYes) - Math.min(...ifYes)));
    // A test whose fault is rejected must lose to a verification whose fault has no chance left.
    return (gain * (weights[motive] ?? 0)) / cost || Number(verifies) * Number.MIN_VALUE;
  });
}
