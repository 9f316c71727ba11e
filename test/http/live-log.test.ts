import assert from 'node:assert/strict';
import { call, desk, spyTool } from '../support/longwatch.js';
import { gate } from '../support/until.js';
import { collect, served } from './helpers.js';

describe('the live log (scripted model)', () => {
  it('resumes after Last-Event-ID with no gap and no repeat, and closes at the end', async () => {
    const lw = await desk([call('pay'), 'Two\nlines.'], { tools: { pay: spyTool().tool } });
    const { admin } = await served(lw);
    const id = await lw.start();

    const seen = [];
    for await (const event of await admin.follow(id)) {
      seen.push(event);
      if (event.entry.type === 'approval') break;
    }
    await lw.answer((await lw.parked(id))[0], 'approve');
    // A reconnecting reader repeats its first URL, so the header wins.
    seen.push(...(await collect(await admin.follow(id, '?after=0', { 'last-event-id': seen.at(-1).id }))));

    const log = (await lw.log(id)).map((entry) => ({ id: String(entry.seq), entry }));
    assert.deepEqual(seen, log);
    assert.equal(seen.at(-1).entry.type, 'end');
    assert.deepEqual(await collect(await admin.follow(id, '?after=2')), log.slice(2));
    assert.deepEqual(await collect(await admin.follow(id, `?after=${log.length}`)), []);
  });

  it('lets the job and other readers finish while one reader is stalled', async () => {
    const go = gate();
    // The answer is logged twice, which is more than the sockets to a stalled reader hold.
    const lw = await desk(() => go.opened.then(() => ({ text: 'x'.repeat(6e6), usage: { input: 1, output: 1 } })));
    const { admin } = await served(lw);
    const id = await lw.start();
    const stalled = await admin.follow(id);
    const eager = collect(await admin.follow(id));

    go.open();

    const outline = (events) => events.map(({ entry }) => [entry.type, (entry.text ?? entry.output).length]);
    const expected = [
      ['message', 3],
      ['message', 6e6],
      ['end', 6e6],
    ];
    assert.deepEqual(outline(await eager), expected);
    assert.deepEqual(outline(await collect(stalled)), expected);
  });
});
