import assert from 'node:assert/strict';
import { TokenBuckets, readRateLimit } from '../../../core/kernel/access/rate-limits.js';

describe('rate limits', () => {
  const admitted = (buckets: TokenBuckets, key: string, now: number) =>
    Array.from({ length: 100 }, () => buckets.take(key, now)).filter((wait) => wait === 0).length;

  it("allow ten seconds' worth at once, then the rate, to each key", () => {
    const buckets = new TokenBuckets(2);

    assert.equal(admitted(buckets, 'a', 0), 20);
    assert.equal(buckets.take('a', 0), 1);
    assert.equal(admitted(buckets, 'b', 0), 20);
    assert.equal(admitted(buckets, 'a', 1500), 3);
    assert.equal(admitted(buckets, 'a', 1e9), 20);
  });

  it('forget the key that was seen longest ago, and not one that keeps asking', () => {
    const buckets = new TokenBuckets(1, 3);
    for (const key of ['quiet', 'loud']) admitted(buckets, key, 0);

    for (const key of ['x', 'y', 'z']) assert.deepEqual([buckets.take(key, 0), buckets.take('loud', 0)], [0, 1]);

    assert.equal(admitted(buckets, 'quiet', 0), 10);
  });

  it('are read from LONGWATCH_RATE_LIMIT', () => {
    const read = (value) => readRateLimit({ LONGWATCH_RATE_LIMIT: value });
    assert.deepEqual([undefined, '', ' 5 ', 'OFF'].map(read), [200, 200, 5, undefined]);
    for (const bad of ['0', '-1', '1e3', '10/s']) assert.throws(() => read(bad), { code: 'config_invalid' });
  });
});
