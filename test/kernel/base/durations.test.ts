import assert from 'node:assert/strict';
import fc from 'fast-check';
import { duration, toMs } from '../../../core/kernel/base/durations.js';
import { anyText, check } from '../../support/properties.js';

describe('durations', () => {
  it('reads each unit', () => {
    const units = Object.entries({ ms: 1, s: 1000, m: 60_000, h: 3_600_000, d: 86_400_000, w: 604_800_000 });
    return check(
      fc.property(fc.nat(10_000), fc.constantFrom(...units), (n, [unit, ms]) => toMs(`${n}${unit}`) === n * ms),
    );
  });

  it('gives whole milliseconds for a fraction', () => {
    assert.deepEqual(['1.5h', '1.005s'].map(toMs), [5_400_000, 1005]);
  });

  it('takes both ends of a range, and nothing beyond them', () => {
    const fits = (text) => duration('1s', '1h').safeParse(text).success;
    assert.deepEqual(['999ms', '1s', '60m', '3601s', '-5s'].map(fits), [false, true, true, false, false]);
  });

  it('refuses what has no single clear unit, and shows how to write one', () => {
    for (const value of ['', '90', 90, 's', '1h30m', '1mo', '1M', '1 M', 'soon', null]) {
      const { error } = duration('1ms', '365d').safeParse(value);
      assert.match(error?.issues[0].message ?? 'accepted', /from 1ms to 365d, written like '90s'/, String(value));
    }
  });

  it('never throws, whatever the text', () => {
    return check(fc.property(anyText, (text) => void toMs(text)));
  });
});
