import assert from 'node:assert/strict';
import fc from 'fast-check';
import { backoffMs, retry } from '../../../core/kernel/base/backoff.js';
import { check } from '../../support/properties.js';

const share = fc.double({ min: 0, max: 1, noNaN: true });
const failures = fc.oneof(fc.integer({ min: 1, max: 20 }), fc.integer({ min: 1, max: 1e6 }));
const backoffs = fc.record({
  firstMs: fc.nat(60_000),
  factor: fc.double({ min: 1, max: 10, noNaN: true }),
  maxMs: fc.nat(3_600_000),
});

describe('backoffMs', () => {
  it('doubles the first delay up to the limit', () => {
    const delays = [1, 2, 3, 4, 5000].map((count) => backoffMs({ firstMs: 1000, maxMs: 5000 }, count));
    assert.deepEqual(delays, [1000, 2000, 4000, 5000, 5000]);
  });

  it('starts at the first delay, never shrinks, and never passes the limit', () =>
    check(
      fc.property(backoffs, failures, (backoff, count) => {
        const [now, next] = [backoffMs(backoff, count), backoffMs(backoff, count + 1)];
        assert.equal(backoffMs(backoff, 1), Math.min(backoff.firstMs, backoff.maxMs));
        assert.ok(now >= 0 && now <= next && next <= backoff.maxMs, `${now}, then ${next}`);
      }),
    ));

  it('takes off at most the share that jitter allows', () =>
    check(
      fc.property(backoffs, failures, share, share, (backoff, count, jitter, random) => {
        const full = backoffMs(backoff, count);
        const at = (chance) => backoffMs({ ...backoff, jitter }, count, chance);
        assert.deepEqual([at(0), at(1)], [full, full * (1 - jitter)]);
        assert.ok(at(1) <= at(random) && at(random) <= full);
      }),
    ));
});

describe('retry', () => {
  it('waits between tries, and gives the first result or the last error', () =>
    check(
      fc.asyncProperty(fc.nat(6), fc.nat(6), async (failing, retries) => {
        const waits: number[] = [];
        let tries = 0;
        const outcome = await retry(
          async () => (++tries > failing ? 'done' : Promise.reject(new TypeError(`try ${tries}`))),
          (_, count) => (count <= retries ? count * 10 : undefined),
          async (ms) => void waits.push(ms),
        ).catch((error) => error.message);

        assert.equal(outcome, failing <= retries ? 'done' : `try ${retries + 1}`);
        assert.deepEqual(waits, [10, 20, 30, 40, 50, 60].slice(0, Math.min(failing, retries)));
      }),
    ));
});
