// Random playbooks, and a random host that records all that it was told.
import fc from 'fast-check';
import { checkIssued } from '../../../core/investigations/machine.js';
import { learn } from '../../../core/investigations/experience.js';
import { observationsOf } from '../../../core/investigations/observations.js';
import { actionOutcomeSchema } from '../../../core/investigations/receipts.js';
import { begin } from '../../../core/investigations/state.js';
import { advance } from './advance.js';
import { cause, MINUTE, no, prepare, read, sign, write, yes } from './helpers.js';

const FACTS = ['a', 'b', 'c', 'd'];

/** fast-check gives the seed. Drawing from it directly lets each part be made to fit the parts before it. */
function dice(seed) {
  let state = seed;
  const next = () => {
    state = (state + 0x6d2b79f5) | 0;
    const mixed = Math.imul(state ^ (state >>> 15), 1 | state);
    return ((Math.imul(mixed ^ (mixed >>> 7), 61 | mixed) ^ mixed) >>> 0) / 2 ** 32;
  };
  const chance = (p) => next() < p;
  return {
    chance,
    one: (list) => list[Math.floor(next() * list.length)],
    some: (list, p) => list.filter(() => chance(p)),
  };
}

function randomPlaybook({ chance, one, some }) {
  const maybe = (p, make) => (chance(p) ? make() : undefined);
  const test = (facts = FACTS) => one([yes, yes, no, (fact) => ({ fact, exists: true })])(one(facts));
  const criterion = () =>
    one([test, test, () => ({ not: test() }), () => ({ [one(['all', 'any'])]: [test(), test()] })])();
  const verdicts = (facts) => ({
    success: yes(facts[0]),
    [one(['confirmedNegative', 'falsePositive'])]: no(facts[0]),
    [one(['needsReview', 'blocked'])]: { fact: facts[0], equals: 'odd' },
  });
  const causes = ['h0', 'h1', 'h2'].slice(0, one([1, 2, 3]));
  const names = ['p', 'q', 'r', 's', 't', 'u', 'v'].slice(0, one([3, 5, 7]));
  const actions = {};
  for (const name of names) {
    const earlier = Object.keys(actions);
    const probe = maybe(0.45, () => one(earlier.filter((each) => actions[each].tool === read)));
    const reveals = [...new Set([one(FACTS), one(FACTS)])];
    const role = one([{}, {}, { verifies: [one(causes)] }, { verifies: [one(causes)] }, { mends: one(causes) }]);
    actions[name] = {
      ...role,
      tool: role.mends || chance(0.3) ? write : read,
      reveals,
      after: some(earlier, 0.12),
      requires: maybe(0.2, criterion),
      cost: one([1, 1, 2, 5]),
      risk: maybe(0.3, () => one([0.2, 0.9])),
      gain: maybe(0.5, () => one([0.3, 1])),
      ttl: maybe(0.4, () => '1m'),
      reliability: maybe(0.2, () => 0.7),
      learns: maybe(0.1, () => false),
      passive: maybe(Object.keys(role).length > 0 && !probe ? 1 : 0.3, () => verdicts(reveals)),
      active: probe && { probe, ...verdicts(actions[probe].reveals) },
    };
  }
  const directive = () =>
    one([
      ...Array.from({ length: 5 }, () => ({ do: 'schedule', action: one(names) })),
      ...['retry', 'retry'].map((kind) => ({ do: kind, wait: '1s' })),
      ...['verify_actively', 'ask_person', one(['complete', 'halt', 'replan'])].map((kind) => ({ do: kind })),
    ]);
  return {
    hypotheses: Object.fromEntries(
      causes.map((name) => [
        name,
        cause(one([0.1, 0.3]), { rivals: maybe(0.6, () => 'r'), when: maybe(0.25, criterion) }),
      ]),
    ),
    signs: Object.fromEntries(
      some(FACTS, 0.5).map((fact) => [fact, sign(fact, { [one(causes)]: one([0, 0.8, 1]) }, 0.2)]),
    ),
    actions,
    adapt: some([1, 2, 3, 4], 0.7).map(() => ({
      on: [one(actionOutcomeSchema.options), ...some(actionOutcomeSchema.options, 0.4)],
      of: maybe(0.2, () => one(names)),
      stage: maybe(0.15, () => one(['passive', 'active'])),
      when: maybe(0.15, criterion),
      ...directive(),
    })),
    objective: maybe(0.2, () => one([criterion(), { hypothesis: one(causes), is: 'mended' }])),
    limits: {
      maxCost: maybe(0.4, () => one([3, 8, 15])),
      maxRisk: maybe(0.6, () => one([0.3, 0.5])),
      maxCycles: one([3, 12, 32]),
      maxTransitions: one([4, 20, 64]),
      maxSchedules: one([1, 3]),
    },
  };
}

/** An action takes a plan, a result and its probes. A transition brings at most three reviews, of two steps each. */
export function boundOf({ maxCycles, maxSchedules, maxTransitions }) {
  return maxCycles * (2 + maxSchedules) + 6 * maxTransitions + 1;
}

function simulate(seed) {
  const { chance, one, some } = dice(seed);
  const definition = randomPlaybook({ chance, one, some });
  const playbook = prepare(definition);
  const names = Object.keys(definition.actions);
  const dropRate = one([0, 0.05, 0.05, 0.7]);
  let context = { now: 0, denied: [], suppressed: [], experience: new Map() };
  let [state, command] = [begin('db'), undefined];
  const steps = [];

  function isStillIssued() {
    try {
      checkIssued(playbook, state, context, chance(0.3));
      return true;
    } catch (error) {
      if (['plan_stale', 'action_ineligible'].includes(error.code)) return false;
      throw error;
    }
  }

  function nextInput() {
    if (chance(0.004)) return { type: 'cancel' };
    if (state.phase === 'ready') return { type: 'plan' };
    if (chance(dropRate)) return { type: 'withdrawn' };
    if (command.type === 'await_review') return { type: 'review', isApproved: chance(0.9) };
    if (!isStillIssued()) return { type: 'withdrawn' };
    const call = chance(0.75) ? 'ok' : one(['failed', 'refused', 'unknown', 'unknown']);
    const result = Object.fromEntries(
      some(FACTS, 0.9).map((fact) => [fact, one([true, true, true, true, false, false, 'odd', 'odd', null])]),
    );
    const observations =
      call === 'ok'
        ? observationsOf(playbook, playbook.actions.get(command.action), JSON.stringify(result), context.now)
        : [];
    return { type: 'result', stage: command.type === 'execute' ? 'passive' : 'active', call, observations };
  }

  while (!state.stop && steps.length <= boundOf(definition.limits)) {
    context = { ...context, now: context.now + (chance(0.1) ? one([2 * MINUTE, 2 * MINUTE, -MINUTE, 1e9]) : 1) };
    if (chance(0.15)) {
      const experience = new Map(some(names, 0.2).map((name) => [name, { strikes: one([2e6, 3e6]), at: context.now }]));
      context = { ...context, denied: some(names, 0.1), suppressed: some(names, 0.1), experience };
    }
    const input = nextInput();
    const transition = advance(playbook, state, input, context);
    steps.push({ before: state, input, context, ...transition });
    ({ state, command } = transition);
    const { lesson } = transition;
    if (!lesson) continue;
    const learnt = learn(context.experience.get(lesson.action), playbook.memory, lesson, context.now);
    context = { ...context, experience: new Map([...context.experience, [lesson.action, learnt]]) };
  }
  return { definition, playbook, steps };
}

const simulated = new Map();

/** Each property sees the same seeds, so a run is simulated once. */
export function runOfSeed(seed) {
  if (!simulated.has(seed)) simulated.set(seed, simulate(seed));
  return simulated.get(seed);
}

export const seeds = fc.noBias(fc.noShrink(fc.integer()));
