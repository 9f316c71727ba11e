import assert from 'node:assert/strict';
import fc from 'fast-check';
import {
  asStored,
  findRoundedInteger,
  findUnstorable,
  isDeeperThan,
  wellFormed,
} from '../../../core/kernel/base/json.js';
import { anyText, check, jsonObject, nested } from '../../support/properties.js';

describe('JSON values', () => {
  it('counts depth exactly', () =>
    check(fc.property(fc.nat(9), fc.nat(9), (depth, limit) => isDeeperThan(nested(depth), limit) === depth > limit)));

  it('finds a whole number that parsing would change, and none inside a string', () =>
    check(
      fc.property(fc.bigInt(-(2n ** 56n), 2n ** 56n), anyText, (number, text) => {
        const json = `{${JSON.stringify(`${text}9007199254740993`)}:[0.12345678901234567891,${number}]}`;
        const isKept = JSON.stringify(JSON.parse(String(number))) === String(number);
        assert.equal(findRoundedInteger(json), isKept ? undefined : String(number));
      }),
    ));

  it('measures a cycle and a very deep value without overflowing the stack', () => {
    const cycle = [];
    cycle.push(cycle, cycle);
    assert.deepEqual([isDeeperThan(cycle, 64), isDeeperThan(nested(20_000), 20_000)], [true, false]);
  });

  it('finds nothing unstorable in plain JSON', () =>
    check(fc.property(jsonObject, (value) => findUnstorable(value, 'args') === undefined)));

  it('gives the path of what JSON would change', () => {
    class Money {
      cents = 1;
    }
    for (const odd of [undefined, NaN, 1n, Symbol(), new Date(0), new Money(), Buffer.of(1)]) {
      assert.equal(findUnstorable({ fine: 1, list: [0, odd] }, 'args'), 'args.list.1');
    }
  });

  it('stores -0 as 0 and drops undefined fields', () => {
    const value = { zero: -0, absent: undefined };
    assert.deepEqual([findUnstorable(value, 'args'), asStored(value)], [undefined, { zero: 0 }]);
  });

  it('mends half pairs in keys and values at any depth', () =>
    check(
      fc.property(anyText, anyText, (key, text) => {
        assert.deepEqual(wellFormed([{ [key]: [text, 1, null] }]), [
          { [key.toWellFormed()]: [text.toWellFormed(), 1, null] },
        ]);
      }),
    ));

  it('keeps a __proto__ key as data while mending', () => {
    const text = '{"__proto__":{"admin":true}}';
    assert.equal(JSON.stringify(wellFormed(JSON.parse(text))), text);
  });
});
