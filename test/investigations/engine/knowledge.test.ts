import assert from 'node:assert/strict';
import fc from 'fast-check';
import { z } from 'zod';
import { describeCriterion, evaluate } from '../../../core/investigations/criteria.js';
import { entropy } from '../../../core/investigations/fixed-point.js';
import { givenObservations, observationsOf } from '../../../core/investigations/observations.js';
import { check, nested } from '../../support/properties.js';
import {
  assertNear,
  beliefIn,
  cause,
  investigate,
  look,
  MINUTE,
  prepare,
  sign,
  standings,
  verifier,
  yes,
} from './helpers.js';

const factsOf = (values) =>
  new Map(Object.entries(values).map(([fact, value]) => [fact, { id: fact, fact, value, reliability: 1e6 }]));

describe("an investigation's criteria", () => {
  const facts = factsOf({ n: 4, s: 'idle in tx', list: [1, 'x'], nil: null, db: { rows: [{ pid: 7 }] } });
  const [holds, fails, unknown] = [
    { fact: 'n', equals: 4 },
    { fact: 'n', equals: 5 },
    { fact: 'unseen', equals: 4 },
  ];
  const cases = [
    [holds, true],
    [{ fact: 'n', equals: '4' }, false],
    [{ fact: 'n', lt: 4 }, false],
    [{ fact: 'n', lte: 4 }, true],
    [{ fact: 'n', gt: 4 }, false],
    [{ fact: 'n', gte: 4 }, true],
    [{ fact: 'n', gt: 3, lt: 5 }, true],
    [{ fact: 'n', gt: 3, lt: 4 }, false],
    [{ fact: 'nil', lt: 1 }, false],
    [{ fact: 's', contains: 'idle' }, true],
    [{ fact: 's', contains: 'IDLE' }, false],
    [{ fact: 'list', contains: 1 }, true],
    [{ fact: 'list', contains: '1' }, false],
    [{ fact: 'list.length', equals: 2 }, true],
    [{ fact: 'db.rows.0.pid', equals: 7 }, true],
    [{ fact: 'db.rows.1.pid', equals: 7 }, false],
    [{ fact: 'db.constructor', exists: true }, false],
    [{ fact: 'n', exists: true }, true],
    [{ fact: 'nil', exists: true }, false],
    [{ fact: 'unseen', exists: false }, true],
    [unknown, undefined],
    [{ not: unknown }, undefined],
    [{ not: fails }, true],
    [{ all: [holds, holds] }, true],
    [{ all: [holds, unknown] }, undefined],
    [{ all: [fails, unknown] }, false],
    [{ any: [holds, unknown] }, true],
    [{ any: [fails, unknown] }, undefined],
    [{ any: [fails, fails] }, false],
  ] as const;
  for (const [criterion, truth] of cases)
    it(`finds ${describeCriterion(criterion)} ${truth ?? 'unknown'}`, () =>
      assert.equal(evaluate(criterion, { facts }).truth, truth));

  it('cites only the evidence that decides', () => {
    const { cites } = evaluate({ any: [fails, { fact: 's', exists: true }] }, { facts });
    assert.deepEqual(
      cites.map(({ id }) => id),
      ['s'],
    );
  });

  it('counts a mended hypothesis as confirmed, and not the other way round', () => {
    assert.equal(evaluate({ hypothesis: 'h', is: 'confirmed' }, { facts, standing: () => 'mended' }).truth, true);
    assert.equal(evaluate({ hypothesis: 'h', is: 'mended' }, { facts, standing: () => 'confirmed' }).truth, false);
  });

  it('compares with a baseline by value, in whatever order a store gave its fields back', () => {
    const view = {
      facts: factsOf({ row: { a: 1, b: 2 }, rows: [{ a: 1, b: 2 }] }),
      baseline: factsOf({ row: { b: 2, a: 1 } }),
    };
    assert.equal(evaluate({ fact: 'row', equals: { baseline: 'row' } }, view).truth, true);
    assert.equal(evaluate({ fact: 'rows', contains: { baseline: 'row' } }, view).truth, true);
    assert.equal(evaluate({ fact: 'row', equals: { baseline: 'rows' } }, view).truth, undefined);
  });
});

describe("an investigation's beliefs", () => {
  const single = { hypotheses: { h: cause(0.2) }, signs: { s: sign('a', { h: 0.9 }, 0.1) } };
  const confidence = (receipt, name = 'h') => beliefIn(receipt, name).confidence;
  const rivals = { x: cause(0.5, { rivals: 'r' }), y: cause(0.3, { rivals: 'r' }) };

  it('raises a hypothesis when its rule holds, at its prior', () => {
    const playbook = { hypotheses: { h: cause(0.2, { when: yes('a') }) } };
    const seen = [{}, { a: false }, { a: true }].map((given) => beliefIn(investigate(playbook).plan(given), 'h'));
    assert.deepEqual(
      seen.map((each) => [each.standing, each.confidence]),
      [
        ['dormant', 0],
        ['dormant', 0],
        ['open', 0.2],
      ],
    );
  });

  it("follows Bayes' rule, for a sign that is seen and one that is ruled out", () => {
    const receipt = investigate(single).plan({ a: true });
    assertNear(confidence(receipt), 0.18 / (0.18 + 0.08));
    assert.deepEqual(beliefIn(receipt, 'h').signs, [{ sign: 's', seen: true, evidence: ['e1'] }]);
    assertNear(confidence(investigate(single).plan({ a: false })), 0.02 / (0.02 + 0.72));
  });

  it('agrees with floating point for any rivals and signs', () => {
    const chance = fc.integer({ min: 1, max: 99 }).map((n) => n / 100);
    const reading = fc.record({ x: chance, y: chance, otherwise: chance, seen: fc.boolean() });
    return check(
      fc.property(chance, chance, fc.array(reading, { maxLength: 4 }), (x, y, readings) => {
        const named = (make) => Object.fromEntries(readings.map((each, at) => ['abcd'[at], make(each, 'abcd'[at])]));
        const receipt = investigate({
          hypotheses: { x: cause(x / 2, { rivals: 'r' }), y: cause(y / 2, { rivals: 'r' }) },
          signs: named((each, fact) => sign(fact, { x: each.x, y: each.y }, each.otherwise)),
        }).plan(named(({ seen }) => seen));
        const joint = (key, prior) => readings.reduce((p, each) => p * (each.seen ? each[key] : 1 - each[key]), prior);
        const total = joint('x', x / 2) + joint('y', y / 2) + joint('otherwise', 1 - x / 2 - y / 2);
        assertNear(confidence(receipt, 'x'), joint('x', x / 2) / total);
        assertNear(confidence(receipt, 'y'), joint('y', y / 2) / total);
      }),
      50,
    );
  });

  it('measures bits as floating point does', () => {
    for (const p of [0.000_001, 0.01, 0.25, 0.5, 0.77, 0.999_999])
      assertNear(entropy([Math.round(p * 1e6)]) / 1e6, -p * Math.log2(p), 3e-6);
  });

  it('believes an unreliable source less, and one of no reliability not at all', () => {
    const after = (reliability) =>
      confidence(
        investigate({ ...single, actions: { look: look('a', { reliability, gain: 1 }) } }).run('look', { a: true }),
      );
    assertNear(after(0.5), (0.2 * 0.7) / (0.2 * 0.7 + 0.8 * 0.3));
    assert.equal(after(0), 0.2);
  });

  it('takes a sign to be as reliable as the best evidence that suffices, or the worst that it needs', () => {
    for (const [key, expected] of [
      ['any', 0.18 / 0.26],
      ['all', 0.14 / 0.38],
    ]) {
      const signs = { s: { ...single.signs.s, when: { [key]: [yes('a'), yes('b')] } } };
      const host = investigate({ ...single, signs, actions: { look: look('b', { reliability: 0.5, gain: 1 }) } });
      host.plan({ a: true });
      assertNear(confidence(host.answer({ b: true })), expected);
    }
  });

  it('counts a sign once, however often it is seen', () => {
    const host = investigate({
      ...single,
      actions: { look: look('a') },
      adapt: [{ on: 'success', do: 'retry', wait: '1s' }],
    });
    const receipts = [1, 2, 3].map(() => host.run('look', { a: true }));
    assert.deepEqual(
      receipts.map((each) => confidence(each)),
      [0.692_308, 0.692_308, 0.692_308],
    );
    assert.deepEqual(
      receipts.map(({ evidence, revision }) => [evidence[0].id, revision]),
      [
        ['e1', 1],
        ['e2', 2],
        ['e3', 3],
      ],
    );
  });

  it('takes an observation that is handed in again as no change', () => {
    const host = investigate({ actions: { look: look('b') } });
    host.plan({ a: { x: 1, y: 2 } });
    host.send({ type: 'withdrawn' });
    const { evidence, revision } = host.plan({ a: { y: 2, x: 1 } });
    assert.deepEqual([evidence, revision], [[], 1]);
  });

  it('lets later evidence supersede earlier, which it keeps and does not go back to', () => {
    const host = investigate({ ...single, actions: { look: look('a', { gain: 1, ttl: '1m' }) } });
    host.plan({ a: true });
    assertNear(confidence(host.answer({ a: false })), 0.02 / 0.74);
    host.context.now += MINUTE;
    const receipt = host.plan();
    assert.deepEqual([receipt.expired, receipt.revision, confidence(receipt)], [['e2'], 3, 0.2]);
    assert.deepEqual(
      host.state.knowledge.evidence.map(({ value, source, subject }) => [value, source, subject]),
      [
        [true, '(given)', 'db'],
        [false, 'look', 'db'],
      ],
    );
  });

  it('lowers a rival by the evidence for another, and leaves an unrelated hypothesis alone', () => {
    const receipt = investigate({
      hypotheses: { ...rivals, z: cause(0.4) },
      signs: { s: sign('a', { x: 0.8 }, 0.2) },
    }).plan({ a: true });
    assert.deepEqual(
      receipt.beliefs.map((each) => each.confidence),
      [0.8, 0.12, 0.4],
    );
  });

  it("shares out a rejected rival's chance", () => {
    const receipt = investigate({ hypotheses: rivals, actions: { check: verifier('x', 'a') } }).run('check', {
      a: false,
    });
    assert.deepEqual(
      receipt.beliefs.map((each) => [each.standing, each.confidence]),
      [
        ['rejected', 0],
        ['open', 0.6],
      ],
    );
  });

  it('displaces the rivals of what is confirmed, raised or not, and looks no further for them', () => {
    const hypotheses = { ...rivals, z: cause(0.1, { rivals: 'r', when: yes('b') }) };
    const host = investigate(
      { hypotheses, actions: { check: verifier('x', 'a'), look: look('b', { cost: 9 }) } },
      { denied: ['look'] },
    );
    assert.deepEqual(standings(host.run('check', { a: true })), { x: 'confirmed', y: 'displaced', z: 'displaced' });
    assert.deepEqual(host.plan().command, { type: 'complete' });
  });

  it('is never made certain by evidence alone', () => {
    const playbook = { hypotheses: { h: cause(0.5) }, signs: { s: sign('a', { h: 1 }, 0), t: sign('b', { h: 1 }, 0) } };
    for (const [seen, expected] of [
      [true, 0.999_999],
      [false, 0.000_001],
    ]) {
      const belief = beliefIn(investigate(playbook).plan({ a: seen, b: seen }), 'h');
      assert.deepEqual([belief.standing, belief.confidence], ['open', expected]);
    }
  });
});

describe("an investigation's observations", () => {
  const facts = { load: z.number(), text: z.string(), any: z.any(), when: z.coerce.date() };
  function observed(action, result) {
    const playbook = prepare({ facts, actions: { look: look('load', action) } });
    return observationsOf(
      playbook,
      playbook.actions.get('look'),
      typeof result === 'string' ? result : JSON.stringify(result),
      10,
    );
  }

  it('takes the revealed fields of a result, with their source, reliability and expiry', () => {
    assert.deepEqual(
      observed({ reveals: ['load', 'any'], reliability: 0.9, ttl: '1s' }, { load: 3, text: 'not revealed' }),
      [{ fact: 'load', value: 3, source: 'look', reliability: 900_000, observedAt: 10, expiresAt: 1010 }],
    );
  });

  it('hands observe a result that is not JSON as text', () => {
    assert.equal(observed({ reveals: ['text'], observe: (text) => ({ text }) }, 'up 3 days')[0].value, 'up 3 days');
  });

  it('takes none of the facts if one is wrong, and says which', () => {
    for (const [action, result, problem] of [
      [{ reveals: ['text', 'load'] }, { text: 'fine', load: 'high' }, /^load: .*expected number/],
      [{}, 'plain text', /fields of an object/],
      [{ observe: () => ({ text: '' }) }, {}, /observe gave text, which is not in reveals/],
      [{ observe: () => assert.fail('no rows') }, {}, /no rows/],
      [{ observe: () => Promise.reject(new Error('late')) }, {}, /fields of an object/],
      [{ reveals: ['when'] }, { when: '2026-01-01' }, /when is not plain JSON/],
      [{ reveals: ['text'] }, { text: 'x'.repeat(17_000) }, /text is over 16 KiB/],
      [{ reveals: ['any'] }, { any: nested(65) }, /any is nested more than 64/],
    ])
      assert.match(observed(action, result).problem, problem);
  });

  it("refuses given facts that are not the playbook's", () => {
    const playbook = prepare({ facts });
    assert.throws(() => givenObservations(playbook, { lode: 1 }, 0), /lode is not one of/);
    assert.throws(() => givenObservations(playbook, { load: 'high' }, 0), /load: /);
    assert.throws(() => givenObservations(playbook, null, 0), /an object of facts/);
  });
});
