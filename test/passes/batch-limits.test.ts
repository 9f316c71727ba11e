import assert from 'node:assert/strict';
import { endlessModel, MEBIBYTE } from '../support/endless.js';
import { passing } from './helpers.js';

describe('the limits of a pass (scripted model)', () => {
  it('takes events up to 4 MiB, and leaves the rest to the next pass', async () => {
    const batches = [];
    function prompt({ events }) {
      batches.push(structuredClone(events).map(({ payload }) => payload.n));
      events[0].payload.seen = true;
      events[1].payload = 'replaced';
      return `${events[0].payload.seen} ${events[1].payload} ${events[0].payload.odd}`;
    }
    const lw = await passing(['Done.'], { events: { batch: 200, wake: false }, schedule: { every: '1h' }, prompt });
    await lw.swept();
    const text = MEBIBYTE.slice(0, 900_000);
    for (let n = 0; n < 7; n++) await lw.client.addEvents({ source: 's', type: 't', payload: { n, text, odd: 'ë\0' } });
    await lw.client.triggerAgent('desk');
    await lw.settled();

    assert.deepEqual(batches, [
      [0, 1, 2, 3, 4],
      [5, 6],
    ]);
    assert.equal(lw.requests[0].messages[0].text, 'true replaced ë\0');
  });

  it('fails with pass_timeout in the middle of an endless reply', async () => {
    const { model, state } = endlessModel();
    const lw = await passing([], { events: { wake: '1ms' }, passes: { maxWorkTime: '200ms', retryDelay: '1h' } });
    await lw.worker.stop();
    await lw.deploy({ model });
    await lw.client.addEvents({ source: 's', type: 't' });

    const [pass] = await lw.endedPasses(1);
    assert.deepEqual([pass.error.code, pass.usage.tokens > 0, state.calls], ['pass_timeout', true, 1]);
  });
});
