// The planner against the optimal policy and two simpler ones. Every cost is an exact expectation, not a sample.
import { ONE } from '../core/investigations/fixed-point.js';
import { begin, type State, type PlanningContext } from '../core/investigations/state.js';
import { advance } from '../test/investigations/engine/advance.js';
import { LIMITS } from '../core/kernel/base/limits.js';
import { densePlaybook, FAMILIES, modelsOf, playbookOf, type Model } from './planner-models.js';
import { after, declaredCost, greedyCost, optimalCost, stepsOf } from './planner-policies.js';

const MODELS_PER_FAMILY = 15;

/** What tests declare, beside verifications. Each family gets the one that turns out best for it. */
const SCALES = [0, 0.1, 0.25, 0.5, 1, 2];

const context: PlanningContext = { now: 0, denied: [], suppressed: [], experience: new Map() };

/** Drives the real machine down every branch that has a chance. */
export function plannerCost(model: Model, stepMs: number[] = []): number {
  const playbook = playbookOf(model);
  const names = [...playbook.actions.keys()];
  const steps = stepsOf(model);

  function from(before: State, weights: number[]): number {
    const mass = weights.reduce((a, b) => a + b);
    if (mass === 0) return 0;
    const started = performance.now();
    const { state, command } = advance(playbook, before, { type: 'plan' }, context);
    if (command.type === 'complete') return state.spent * mass;
    stepMs.push(performance.now() - started);
    const step = command.type === 'execute' ? steps[names.indexOf(command.action)] : undefined;
    if (command.type !== 'execute' || !step) throw new Error(`no diagnosis was reached: ${JSON.stringify(command)}`);

    const seen = { fact: command.action, source: command.action, reliability: ONE, observedAt: 0, expiresAt: null };
    const branch = (value: boolean) => {
      const result = { type: 'result', stage: 'passive', call: 'ok' } as const;
      const next = advance(playbook, state, { ...result, observations: [{ ...seen, value }] }, context).state;
      return from(next, after(weights, step.ifYes, value));
    };
    return branch(true) + branch(false);
  }
  return from(begin('a fault model'), model.priors);
}

export const mean = (numbers: number[]) => numbers.reduce((a, b) => a + b) / numbers.length;

/** For each model, each policy's expected cost over the optimal one's. */
export function comparePlanners(stepMs: number[], seed = 1) {
  return Object.entries(FAMILIES).map(([name, family], at) => {
    const models = modelsOf(family, seed * 1000 + at, MODELS_PER_FAMILY);
    const optimal = models.map(optimalCost);
    const ratios = (cost: (model: Model) => number) =>
      models.map((model, index) => cost(model) / (optimal[index] ?? 0));
    const declared = SCALES.map((scale) => ratios((model) => declaredCost(model, scale)));
    return {
      name,
      optimal,
      ours: ratios((model) => plannerCost(model, stepMs)),
      greedy: ratios(greedyCost),
      declared: declared.reduce((best, each) => (mean(each) < mean(best) ? each : best)),
    };
  });
}

/** The slowest first step, warm, of dense playbooks up to the largest that the limits allow. */
export function timeLargestStep(): number {
  const sizes = [12, 25, 50, LIMITS.playbookParts];
  const playbooks = sizes.flatMap((size) =>
    (['rivals', 'independent', 'chained'] as const).map((shape) => densePlaybook(size, shape)),
  );
  const medians = playbooks.map((playbook) => {
    const times = Array.from({ length: 5 }, () => {
      const started = performance.now();
      advance(playbook, begin('a large model'), { type: 'plan' }, context);
      return performance.now() - started;
    });
    return times.sort((a, b) => a - b)[2] ?? Number.NaN;
  });
  return Math.max(...medians);
}
