import { scriptedModel } from '../../../testing/index.js';
import assert from 'node:assert/strict';
import { call, desk, spyTool } from '../../support/longwatch.js';
import { gate, until } from '../../support/until.js';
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

  it('sends the words of a reply while it is being written, and stores none of a reply that is abandoned', async () => {
    const reading = gate();
    const draft = `Unfinished ${'\0😀'.repeat(3000)}`;
    const endless = new ReadableStream({
      async start(controller) {
        await reading.opened;
        controller.enqueue({ type: 'reasoning-delta', id: 'r', delta: 'Hmm.' });
        controller.enqueue({ type: 'text-delta', id: 't', delta: draft });
      },
    });
    const lw = await desk([], { model: { ...scriptedModel([]), doStream: async () => ({ stream: endless }) } });
    const { admin } = await served(lw);
    const id = await lw.start();

    const deltas = [];
    const written = (kind) => deltas.map((delta) => (delta.kind === kind ? delta.text : '')).join('');
    const entries = [];
    const following = (async () => {
      for await (const { entry } of await admin.follow(id, '', {}, deltas)) reading.open(entries.push(entry));
    })();
    await until(() => written('text') === draft);
    await lw.client.intervene(id, { kind: 'cancel' });
    await following;

    assert.deepEqual([written('reasoning'), deltas[0].turn, deltas[0].attempt], ['Hmm.', 1, 1]);
    assert.deepEqual(
      entries.map(({ type }) => type),
      ['message', 'intervention', 'end'],
    );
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
