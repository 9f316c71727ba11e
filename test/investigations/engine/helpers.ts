import assert from 'node:assert/strict';
import { z } from 'zod';
import { prepareConfig } from '../../../core/features.js';
import { checkIssued } from '../../../core/investigations/machine.js';
import { givenObservations, observationsOf } from '../../../core/investigations/observations.js';
import { begin } from '../../../core/investigations/state.js';
import { advance } from './advance.js';

export const read = { description: 'Look.', input: z.object({}), effect: 'read', run: () => ({}) };
export const write = { ...read, effect: 'write' };
export const MINUTE = 60_000;

export const yes = (fact) => ({ fact, equals: true });
export const no = (fact) => ({ fact, equals: false });
export const cause = (prior, more = {}) => ({ description: 'a cause', prior, ...more });
export const look = (fact, more = {}) => ({ tool: read, reveals: [fact], ...more });
export const verdictsOn = (fact) => ({ success: yes(fact), confirmedNegative: no(fact) });
export const verifier = (hypothesis, fact, more = {}) =>
  look(fact, { verifies: [hypothesis], passive: verdictsOn(fact), ...more });
export const sign = (fact, likelihood, otherwise) => ({ when: yes(fact), likelihood, otherwise });

const facts = { a: z.any(), b: z.any(), c: z.any(), d: z.any() };

export function prepare(playbook) {
  const x = { facts, hypotheses: {}, actions: {}, ...playbook };
  return prepareConfig({ agents: { x } }, {}).agents.get('x').playbook;
}

/** A host that does as the test says. Its clock moves on by a millisecond with each result. */
export function investigate(definition, context = {}) {
  const host = {
    playbook: prepare(definition),
    state: begin('db'),
    context: { now: 0, denied: [], suppressed: [], experience: new Map(), ...context },
    last: undefined,
    send(input) {
      host.last = advance(host.playbook, host.state, input, host.context);
      host.state = host.last.state;
      return host.last.receipt;
    },
    plan: (given = {}) =>
      host.send({ type: 'plan', observations: givenObservations(host.playbook, given, host.context.now) }),
    /** Answers the last command with these facts, or with a call that ended in this way. */
    answer(result = {}) {
      const { type, action } = host.last.command;
      const call = typeof result === 'string' ? result : 'ok';
      const { playbook } = host;
      const now = ++host.context.now;
      const observations =
        call === 'ok' ? observationsOf(playbook, playbook.actions.get(action), JSON.stringify(result), now) : [];
      return host.send({ type: 'result', stage: type === 'execute' ? 'passive' : 'active', call, observations });
    },
    /** Plans, expects this action, and answers it. */
    run(action, result = {}) {
      assert.deepEqual(pick(host.plan().command), ['execute', action]);
      return host.answer(result);
    },
    review: (isApproved) => host.send({ type: 'review', isApproved }),
    checkIssued: (isApproved = false) => checkIssued(host.playbook, host.state, host.context, isApproved),
  };
  return host;
}

export const pick = ({ type, action, stop }) => [type, action ?? stop].filter(Boolean);
export const beliefIn = (receipt, name) => receipt.beliefs.find(({ hypothesis }) => hypothesis === name);
export const standings = (receipt) =>
  Object.fromEntries(receipt.beliefs.map((each) => [each.hypothesis, each.standing]));
export const reasons = (receipt) => Object.fromEntries(receipt.passedOver.map((each) => [each.action, each.reason]));

export function assertNear(actual, expected, within = 2e-6) {
  assert.ok(Math.abs(actual - expected) <= within, `${actual} is not within ${within} of ${expected}`);
}

/** `confirm` confirms the fault, `fix` mends it, and `probe` says whether that worked. */
export function repair({ fix = {}, probe = {}, confirm = {}, actions = {}, ...more } = {}) {
  return {
    hypotheses: { fault: cause(0.5) },
    actions: {
      confirm: verifier('fault', 'a', confirm),
      fix: {
        tool: write,
        mends: 'fault',
        active: { probe: 'probe', success: yes('b'), falsePositive: no('b') },
        ...fix,
      },
      probe: look('b', probe),
      ...actions,
    },
    ...more,
  };
}

/** A repair whose remedy has run, and whose probe is out. */
export function probing(options = {}) {
  const host = investigate(repair(options));
  host.run('confirm', { a: true });
  host.run('fix');
  return host;
}

export const is = (equals) => ({ fact: 'a', equals });

/** One action, whose fact `a` can give each outcome. */
export const judged = {
  hypotheses: { h: cause(0.5) },
  actions: {
    check: verifier('h', 'a', {
      passive: {
        blocked: is('busy'),
        needsReview: is('odd'),
        success: is('yes'),
        falsePositive: is('decoy'),
        confirmedNegative: is('no'),
      },
    }),
  },
};
