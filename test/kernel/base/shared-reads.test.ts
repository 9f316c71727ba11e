import assert from 'node:assert/strict';
import fc from 'fast-check';
import { SharedReads } from '../../../core/kernel/base/shared-reads.js';

describe('shared reads', () => {
  it('reads a key once at a time, and answers everyone from a read that began after they asked, failed or not', async () => {
    const asks = fc.array(fc.constantFrom('a', 'b'), { minLength: 1, maxLength: 20 });
    await fc.assert(
      fc.asyncProperty(fc.scheduler(), asks, fc.integer({ min: 1, max: 4 }), async (scheduler, keys, failEvery) => {
        const [reads, underWay, overlaps] = [new SharedReads(), new Set(), []];
        let clock = 0;
        async function load(key) {
          const read = { key, began: ++clock };
          if (underWay.has(key)) overlaps.push(read);
          underWay.add(key);
          await scheduler.schedule(Promise.resolve());
          underWay.delete(key);
          if (read.began % failEvery === 0) throw Object.assign(new Error('failed'), read);
          return read;
        }
        const answers = keys.map(async (key) => {
          await scheduler.schedule(Promise.resolve());
          const asked = ++clock;
          const answer = await reads.read(key, () => load(key)).catch((error) => error);
          return answer.key === key && answer.began > asked;
        });

        assert.ok((await scheduler.waitFor(Promise.all(answers))).every(Boolean));
        assert.deepEqual(overlaps, []);
      }),
      { seed: 1 },
    );
  });

  it('serves a crowd with two reads', async () => {
    const reads = new SharedReads();
    let count = 0;

    const answers = await Promise.all(Array.from({ length: 5 }, () => reads.read('a', async () => ++count)));

    assert.deepEqual(answers, [1, 2, 2, 2, 2]);
  });
});
