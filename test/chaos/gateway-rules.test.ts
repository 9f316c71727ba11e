import assert from 'node:assert/strict';
import { findViolations } from '../../chaos/rules.js';

const op = 'g0.0';
const answer = (status: string, callId?: string) => ({ type: 'gateway_answer', op, status, callId, isLost: false });
const began = (key: string) => ({ type: 'began', effect: 'write', gated: false, key, op, amount: 5 });
const done = [
  { type: 'effect', op },
  { type: 'told', op, result: 'done' },
];
const rulesBrokenBy = (...entries) =>
  findViolations([{ type: 'gateway_call', op }, ...entries]).map(({ rule }) => rule);

describe("the chaos run's rules on gateway calls", () => {
  it('allow retries that stay one call, and a new call after one that was skipped', () => {
    const retries = [answer('no answer'), answer('pending', 'a'), answer('skipped', 'a')];
    assert.deepEqual(rulesBrokenBy(...retries, began('b'), answer('ok', 'b'), answer('ok', 'b'), ...done), []);
  });

  it('see a second call, a second write, a false "skipped" and a client with no result', () => {
    assert.deepEqual(rulesBrokenBy(answer('pending', 'a'), began('b'), answer('ok', 'b'), ...done), ['repeated']);
    assert.deepEqual(rulesBrokenBy(began('a'), answer('no answer'), began('b'), answer('ok', 'b'), ...done), [
      'repeated',
    ]);
    assert.deepEqual(rulesBrokenBy(began('a'), answer('skipped', 'a'), ...done), ['misreported']);
    assert.deepEqual(rulesBrokenBy(answer('pending', 'a')), ['stuck']);
  });
});
