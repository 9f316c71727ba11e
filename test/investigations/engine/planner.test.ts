import assert from 'node:assert/strict';
import { densePlaybook, FAMILIES, modelsOf } from '../../../bench/planner-models.js';
import { declaredCost, greedyCost, optimalCost } from '../../../bench/planner-policies.js';
import { plannerCost } from '../../../bench/planner.js';
import {
  assertNear,
  cause,
  investigate,
  look,
  MINUTE,
  no,
  pick,
  probing,
  read,
  reasons,
  repair,
  sign,
  verifier,
  write,
  yes,
} from './helpers.js';

const bits = (p) => -p * Math.log2(p) - (1 - p) * Math.log2(1 - p);
const order = ({ ranking }) => ranking.map(({ action }) => action);
const rivals = { x: cause(0.5, { rivals: 'r' }), y: cause(0.5, { rivals: 'r' }) };

describe('the planner', () => {
  describe('ranking', () => {
    it('ranks by the bits that an action is expected to give, over its cost', () => {
      const playbook = (cost) => ({
        hypotheses: { h: cause(0.5) },
        signs: { sharp: sign('a', { h: 0.9 }, 0.1), blunt: sign('b', { h: 0.7 }, 0.3) },
        actions: { sharp: look('a', { cost }), blunt: look('b') },
      });
      const receipt = investigate(playbook(4)).plan();
      assert.deepEqual([order(receipt), receipt.ranking[0].basis], [['sharp', 'blunt'], 'information']);
      assertNear(receipt.ranking[0].gain, 1 - bits(0.9), 1e-5);
      assertNear(receipt.ranking[1].gain, 1 - bits(0.7), 1e-5);
      assert.deepEqual(order(investigate(playbook(5)).plan()), ['blunt', 'sharp']);
    });

    it('works out the bits of two signs together, from a source that is not reliable', () => {
      const [{ gain }] = investigate({
        hypotheses: { h: cause(0.5) },
        signs: { s: sign('a', { h: 0.9 }, 0.1), t: sign('b', { h: 0.9 }, 0.1) },
        actions: { both: { tool: read, reveals: ['a', 'b'], reliability: 0.5 } },
      }).plan().ranking;
      assertNear(gain, 0.58 * (1 - bits(0.49 / 0.58)), 1e-5);
    });

    it('foresees the most telling of many signs, wherever it is written', () => {
      const idle = Object.fromEntries('abcdefg'.split('').map((name) => [name, sign('a', { h: 0.5 }, 0.5)]));
      const signs = { ...idle, z: sign('a', { h: 0.9 }, 0.1) };
      assertNear(
        investigate({ hypotheses: { h: cause(0.5) }, signs, actions: { look: look('a') } }).plan().ranking[0].gain,
        1 - bits(0.9),
        1e-3,
      );
    });

    it('otherwise ranks by declared gain times confidence times value, over cost and risk', () => {
      const [ranked] = investigate({
        hypotheses: { h: cause(0.25, { value: 3 }) },
        actions: { act: { tool: write, hypothesis: 'h', gain: 0.8, cost: 2, risk: 0.5 } },
      }).plan().ranking;
      assert.deepEqual(ranked, { action: 'act', basis: 'declared', gain: 0.6, cost: 2, risk: 0.5, score: 0.2 });
    });

    it('breaks a tie by name, not by the order of writing', () => {
      assert.deepEqual(order(investigate({ actions: { z: look('a'), m: look('b') } }).plan()), ['m', 'z']);
    });

    it('gathers the facts of a sign that no one action can show', () => {
      const signs = { s: { when: { all: [yes('a'), yes('b')] }, likelihood: { h: 0.9 }, otherwise: 0.1 } };
      const host = investigate({ hypotheses: { h: cause(0.5) }, signs, actions: { one: look('a'), two: look('b') } });
      host.run('one', { a: true });
      assert.equal(host.run('two', { b: true }).beliefs[0].confidence, 0.9);
    });
  });

  describe('looking ahead', () => {
    it('verifies the likely cause at once when the most telling test would change nothing', () => {
      const { ranking } = investigate({
        hypotheses: { x: cause(0.9, { rivals: 'r' }), y: cause(0.1, { rivals: 'r' }) },
        signs: { s: sign('a', { x: 0.8 }, 0.2) },
        actions: {
          test: look('a'),
          checkX: verifier('x', 'b', { cost: 10 }),
          checkY: verifier('y', 'c', { cost: 10 }),
        },
      }).plan();
      assert.deepEqual(
        ranking.map(({ action, expectedCost }) => [action, expectedCost]),
        [
          ['checkX', 11],
          ['test', 12],
          ['checkY', 19],
        ],
      );
      assert.ok(ranking[1].score > ranking[0].score);
    });

    it('does not take an action that can only reject for the end of the search', () => {
      const ruleOut = look('a', { verifies: ['x'], cost: 6, passive: { confirmedNegative: no('a') } });
      const { ranking } = investigate({
        hypotheses: rivals,
        actions: { ruleOut, checkX: verifier('x', 'b', { cost: 10 }), checkY: verifier('y', 'c', { cost: 10 }) },
      }).plan();
      assert.deepEqual(
        ranking.map(({ action, expectedCost }) => [action, expectedCost]),
        [
          ['checkX', 15],
          ['checkY', 15],
          ['ruleOut', 16],
        ],
      );
    });

    it('costs what was worked out by hand, as do the policies that it is measured against', () => {
      const model = {
        priors: [0.5, 0.5, 0],
        verifyCosts: [10, 10],
        tests: [{ cost: 1, likelihoods: [0.9, 0.1, 0.1] }],
      };
      for (const cost of [optimalCost, greedyCost, plannerCost, (each) => declaredCost(each, 1)])
        assertNear(cost(model), 1 + 10 + 0.1 * 10);
      assertNear(declaredCost(model, 0), 15);
    });

    it('comes within 10% of the optimal policy, and never beats it', () => {
      const isSmall = ({ verifyCosts, tests }) => verifyCosts.length + tests.length <= 9;
      for (const [at, family] of Object.values(FAMILIES).entries()) {
        const model = modelsOf(family, at, 60).find(isSmall);
        const ratio = plannerCost(model) / optimalCost(model);
        assert.ok(ratio > 0.999_999 && ratio < 1.1, `${ratio}`);
      }
    });

    it('plans the largest playbook that the limits allow', () => {
      const host = Object.assign(investigate({}), { playbook: densePlaybook(100, 'rivals') });
      const { command, passedOver } = host.plan();
      assert.deepEqual([command.type, passedOver.length], ['execute', 99]);
    });
  });

  describe('passing over', () => {
    it('gives each action that it does not choose a reason', () => {
      const host = investigate(
        {
          hypotheses: { h: cause(0.5, { when: yes('d') }) },
          actions: {
            done: look('a', { gain: 1 }),
            best: look('b', { gain: 0.9 }),
            next: look('b'),
            denied: look('b'),
            held: look('b'),
            useless: look('b'),
            risky: look('b', { risk: 0.51 }),
            dear: look('b', { cost: 5 }),
            unready: look('b', { requires: no('a') }),
            late: look('b', { after: ['held'] }),
            idle: verifier('h', 'b'),
            pointless: look('b', { gain: 0 }),
          },
          limits: { maxCost: 5, maxRisk: 0.5 },
        },
        { denied: ['denied'], suppressed: ['held'], experience: new Map([['useless', { strikes: 3e6, at: 0 }]]) },
      );
      host.run('done', { a: true });
      assert.deepEqual(reasons(host.plan()), {
        done: 'already_run',
        next: 'outranked',
        denied: 'denied_by_policy',
        held: 'suppressed',
        useless: 'suppressed_by_experience',
        risky: 'over_risk',
        dear: 'over_budget',
        unready: 'requirement_unmet',
        late: 'prerequisite_unavailable',
        idle: 'hypothesis_not_open',
        pointless: 'nothing_to_learn',
      });
    });

    it('plans an action whose risk is just at the ceiling', () => {
      assert.equal(
        investigate({ actions: { act: { tool: write } }, limits: { maxRisk: 0.5 } }).plan().command.action,
        'act',
      );
    });

    it('runs no more tests once their question is settled', () => {
      const host = investigate({
        hypotheses: rivals,
        signs: { s: sign('a', { x: 0.6 }, 0.4) },
        actions: { test: look('a'), check: verifier('x', 'b') },
      });
      host.run('check', { b: true });
      assert.equal(reasons(host.plan()).test, 'nothing_to_learn');
    });

    it('holds a remedy back until its hypothesis is confirmed', () => {
      assert.equal(reasons(investigate(repair()).plan()).fix, 'requirement_unmet');
    });

    it('starts no remedy that could not be verified', () => {
      for (const [options, context, reason] of [
        [{ limits: { maxCost: 2 } }, {}, 'over_budget'],
        [{ limits: { maxTransitions: 2 } }, {}, 'over_limit'],
        [{ limits: { maxRisk: 0.5 }, probe: { risk: 0.6 } }, {}, 'prerequisite_unavailable'],
        [{}, { denied: ['probe'] }, 'prerequisite_unavailable'],
        [{}, { suppressed: ['probe'] }, 'prerequisite_unavailable'],
      ]) {
        const host = investigate(repair(options), context);
        host.run('confirm', { a: true });
        assert.equal(reasons(host.plan()).fix, reason);
      }
    });
  });

  describe('prerequisites', () => {
    const chain = {
      login: { tool: read, cost: 2 },
      list: look('a', { after: ['login'] }),
      goal: look('b', { after: ['list'], requires: yes('a'), gain: 1 }),
    };

    it('runs them first, counts their cost, and remembers them', () => {
      const host = investigate({ actions: { ...chain, other: look('c', { after: ['login'], gain: 0.01 }) } });
      const receipt = host.plan();
      assert.deepEqual(
        [receipt.command.action, receipt.ranking[0].action, receipt.ranking[0].cost],
        ['login', 'goal', 4],
      );
      host.answer();
      for (const [action, result] of [
        ['list', { a: true }],
        ['goal', { b: 1 }],
        ['other', { c: 1 }],
      ])
        host.run(action, result);
      assert.deepEqual(host.plan().command, { type: 'complete' });
    });

    it('does not begin a chain that the budget cannot finish', () => {
      const actions = { login: chain.login, goal: look('b', { after: ['login'] }) };
      assert.deepEqual(pick(investigate({ actions, limits: { maxCost: 2 } }).plan().command), ['halt', 'budget']);
    });

    it('gives up what comes after one that failed', () => {
      const host = investigate({ actions: chain });
      host.run('login', 'failed');
      assert.deepEqual(reasons(host.plan()), {
        login: 'already_run',
        list: 'prerequisite_unavailable',
        goal: 'prerequisite_unavailable',
      });
    });

    it("runs a probe's prerequisites before the action that it verifies, which may be one of them", () => {
      const host = investigate(repair({ probe: { after: ['login', 'fix'] }, actions: { login: { tool: read } } }));
      host.run('confirm', { a: true });
      host.run('login');
      assert.deepEqual(pick(host.run('fix').command), ['collect_active_evidence', 'probe']);
      host.checkIssued();
    });
  });

  describe('when evidence expires', () => {
    it('repeats a read, and never a write', () => {
      for (const [tool, expected] of [
        [read, ['execute', 'act']],
        [write, ['halt', 'no_eligible_action']],
      ]) {
        const host = investigate({ actions: { act: { tool, reveals: ['a'], ttl: '1m' } }, objective: yes('a') });
        host.run('act', { a: false });
        host.context.now += MINUTE;
        assert.deepEqual(pick(host.plan().command), expected);
      }
    });

    it('repeats a read whose fact was last seen by a probe', () => {
      const host = investigate(
        repair({ probe: { ttl: '1m' }, confirm: { after: ['probe'] }, objective: { all: [yes('b'), yes('d')] } }),
      );
      host.run('probe', { b: false });
      host.run('confirm', { a: true });
      host.run('fix');
      host.answer({ b: true });
      host.context.now += MINUTE;
      assert.deepEqual(pick(host.plan().command), ['execute', 'probe']);
    });

    it('keeps a verdict', () => {
      const host = probing({ confirm: { ttl: '1m' } });
      host.answer({ b: true });
      host.context.now += MINUTE;
      const { expired, beliefs, command } = host.plan();
      assert.deepEqual([expired, beliefs[0].standing, command.type], [['e1'], 'mended', 'complete']);
    });
  });
});
