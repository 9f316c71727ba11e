import assert from 'node:assert/strict';
import { MockActivityEnvironment } from '@temporalio/testing';
import fc from 'fast-check';
import { withSlot } from '../../../activities/kernel/base/concurrency.js';
import { ConcurrencyLimiter } from '../../../core/kernel/jobs/concurrency-limiter.js';

function fill(limiter, user, model?) {
  const taken = [];
  for (let leave; (leave = limiter.tryAcquire(user, model));) taken.push(leave);
  return taken;
}

describe("a worker's concurrency limiter", () => {
  it('gives three quarters to one user alone, and three quarters of the rest to the next', () => {
    const limiter = new ConcurrencyLimiter({ worker: 100, models: new Map() });
    assert.deepEqual(
      ['a', 'b', 'c', 'd'].map((user) => fill(limiter, user).length),
      [75, 19, 5, 1],
    );
  });

  it('gives no slot to work that outlives its step, since nothing would release it', async () => {
    const limiter = new ConcurrencyLimiter({ worker: 100, models: new Map() });
    const step = () => withSlot({ limiter }, async (slot) => slot);
    const { tryAcquire } = await new MockActivityEnvironment().run(step);
    assert.deepEqual([tryAcquire('a'), fill(limiter, 'a').length], [false, 75]);
  });

  it("lets one user reach a model's limit, and keeps the calls that wait for it from filling the worker", () => {
    const limiter = new ConcurrencyLimiter({ worker: 100, models: new Map([['slow', 12]]) });
    const lined = Array.from({ length: 200 }, (_, n) => fill(limiter, `user${n}`, 'slow').length);
    assert.ok(lined[0] >= 12);
    assert.equal(
      lined.reduce((sum, each) => sum + each),
      41,
    );
    assert.ok(limiter.tryAcquire('user199', 'other'));
  });

  it('keeps the calls that wait for many models from filling the worker together', () => {
    const models = new Map(['a', 'b', 'c', 'd', 'e'].map((model) => [model, 3]));
    const limiter = new ConcurrencyLimiter({ worker: 100, models });
    for (const model of models.keys()) for (let n = 0; n < 100; n++) fill(limiter, `user${n}`, model);
    assert.ok(fill(limiter, 'other').length >= 40);
  });

  it('ends with equal shares for users who all want more, whoever came first and whichever calls end', () => {
    const ends = fc.array(fc.nat(), { minLength: 600, maxLength: 600 });
    fc.assert(
      fc.property(fc.integer({ min: 2, max: 6 }), fc.integer({ min: 20, max: 100 }), ends, (count, worker, picks) => {
        const limiter = new ConcurrencyLimiter({ worker, models: new Map() });
        const held = Array.from({ length: count }, (_, user) => fill(limiter, `user${user}`));
        for (const [at, pick] of picks.entries()) {
          // The first user, who has the most, always asks first.
          held[(pick + at) % count].pop()?.();
          for (const [user, own] of held.entries()) own.push(...fill(limiter, `user${user}`));
          assert.ok(held.flat().length <= worker);
        }
        for (const own of held)
          assert.ok(own.length >= worker / count / 2 - 1, String(held.map((each) => each.length)));
      }),
      { seed: 9, numRuns: 40 },
    );
  });
});
