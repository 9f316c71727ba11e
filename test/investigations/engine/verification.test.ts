import assert from 'node:assert/strict';
import {
  cause,
  investigate,
  is,
  judged,
  look,
  probing,
  read,
  reasons,
  repair,
  standings,
  verifier,
  yes,
} from './helpers.js';

describe('verification', () => {
  for (const [result, outcome, standing, wasUseful] of [
    [{ a: 'yes' }, 'success', 'confirmed', true],
    [{ a: 'decoy' }, 'false_positive', 'rejected', false],
    [{ a: 'no' }, 'confirmed_negative', 'rejected', true],
    [{ a: 'busy' }, 'blocked', 'open', undefined],
    [{ a: 'odd' }, 'needs_review', 'open', undefined],
    [{ a: 'else' }, 'unknown', 'open', false],
    ['failed', 'blocked', 'open', undefined],
    ['refused', 'blocked', 'open', undefined],
    ['unknown', 'unknown', 'open', undefined],
  ] as const) {
    it(`finds ${outcome} in ${typeof result === 'string' ? `a call that is ${result}` : result.a}, which leaves its hypothesis ${standing}`, () => {
      const host = investigate(judged);
      const receipt = host.run('check', result);
      assert.deepEqual(
        [receipt.verification.outcome, standings(receipt).h, host.last.lesson?.wasUseful],
        [outcome, standing, wasUseful],
      );
    });
  }

  it('puts being blocked before a success', () => {
    const host = investigate({ actions: { act: look('a', { passive: { success: yes('a'), blocked: yes('a') } }) } });
    assert.equal(host.run('act', { a: true }).verification.outcome, 'blocked');
  });

  it('takes an action to have succeeded if its verdicts only say when it was held up', () => {
    const playbook = { actions: { act: look('a', { passive: { blocked: is('busy') } }) } };
    const outcomes = [{ a: 'busy' }, { a: 3 }, {}].map(
      (result) => investigate(playbook).run('act', result).verification.outcome,
    );
    assert.deepEqual(outcomes, ['blocked', 'success', 'unknown']);
  });

  it("judges only the action's own evidence", () => {
    const host = investigate(judged);
    host.plan({ a: 'yes' });
    assert.equal(host.answer({}).verification.outcome, 'unknown');
  });

  it('confirms nothing by an approved review, but goes on', () => {
    const host = investigate({ ...judged, actions: { ...judged.actions, next: { tool: read, after: ['check'] } } });
    host.run('check', { a: 'odd' });
    assert.deepEqual(standings(host.review(true)), { h: 'open' });
    host.run('next');
  });

  it('takes a passive success only as a reason to probe, whatever a rule says of success', () => {
    const host = investigate({
      hypotheses: { h: cause(0.5) },
      actions: {
        check: verifier('h', 'a', { active: { probe: 'probe', wait: '2s', success: yes('b') } }),
        probe: look('b'),
      },
      adapt: [{ on: 'success', do: 'complete' }],
    });
    const passive = host.run('check', { a: true });
    assert.deepEqual([standings(passive).h, passive.command.waitMs, host.last.lesson], ['open', 2000, undefined]);
    const active = host.answer({ b: true });
    assert.deepEqual([standings(active).h, active.verification.cites, active.to], ['confirmed', ['e2'], 'completed']);
  });

  it('compares a probe with the baseline from before it', () => {
    const active = {
      probe: 'probe',
      success: { fact: 'b', lt: { baseline: 'b' } },
      falsePositive: { fact: 'b', gte: { baseline: 'b' } },
    };
    for (const [given, b, outcome, standing] of [
      [{ b: 9 }, 8, 'success', 'mended'],
      [{ b: 9 }, 9, 'false_positive', 'confirmed'],
      [{}, 8, 'unknown', 'confirmed'],
    ]) {
      const host = investigate(repair({ fix: { active } }));
      host.plan(given);
      host.answer({ a: true });
      host.run('fix');
      const receipt = host.answer({ b });
      assert.deepEqual([receipt.verification.outcome, standings(receipt).fault], [outcome, standing]);
    }
  });

  it('needs a probe to cite something new', () => {
    const host = probing({ fix: { active: { probe: 'probe', success: { fact: 'b', exists: false } } } });
    const { outcome, why } = host.answer({}).verification;
    assert.deepEqual([outcome, why], ['unknown', 'the probe showed nothing new']);
  });

  it('takes back a mending that a second probe finds has not lasted', () => {
    const host = probing({ adapt: [{ on: 'success', of: 'fix', do: 'verify_actively' }] });
    assert.equal(standings(host.answer({ b: true })).fault, 'mended');
    assert.equal(standings(host.answer({ b: false })).fault, 'confirmed');
  });

  it('probes after a remedy that may or may not have run', () => {
    const host = investigate(repair());
    host.run('confirm', { a: true });
    host.run('fix', 'unknown');
    assert.equal(standings(host.answer({ b: true })).fault, 'mended');
  });

  it('leaves a remedy unverified when its probe was suppressed while it ran', () => {
    const host = investigate(repair());
    host.run('confirm', { a: true });
    host.plan();
    host.context.suppressed = ['probe'];
    const receipt = host.answer();
    assert.deepEqual(
      [receipt.command.type, reasons(receipt), standings(receipt).fault],
      ['replan', { probe: 'suppressed' }, 'confirmed'],
    );
  });
});
