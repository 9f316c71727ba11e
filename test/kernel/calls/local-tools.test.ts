import assert from 'node:assert/strict';
import { prepareConfig } from '../../../core/features.js';
import { gate } from '../../support/until.js';
import { call, desk, spyTool } from '../../support/longwatch.js';

/** A reply with a write leaves its reads to the workflow. */
const save = spyTool({ approval: false }).tool;

describe('local tools (scripted model)', () => {
  it('run beside a write with no activity of their own, and leave their results out of history', async () => {
    const look = spyTool({ effect: 'read', local: true, run: () => 'a private result' });
    const calls = ['look', 'look', 'save'].map((tool) => ({ tool }));
    const lw = await desk([{ calls }, 'Done.'], { tools: { look: look.tool, save } });
    const id = await lw.start();

    assert.equal((await lw.ended(id)).status, 'completed');
    assert.deepEqual(
      lw.results().map(({ text }) => text),
      ['a private result', 'a private result', 'done'],
    );
    assert.deepEqual(await lw.activities(id), ['takeTurn', 'runCall', 'takeTurn']);
    const markers = (await lw.history(id)).events.flatMap((event) => event.markerRecordedEventAttributes ?? []);
    const payloads = markers.flatMap(({ details }) => Object.values(details).flatMap((each) => each.payloads));
    const recorded = payloads.map(({ data }) => Buffer.from(data).toString()).join();
    assert.match(recorded, /runCall/);
    assert.doesNotMatch(recorded, /private/);
  });

  it("run as ordinary activities once their user has their share of the worker's local ones", async () => {
    const { open, opened } = gate();
    const run = () => (look.runs.length >= 40 && open(), opened.then(() => 'seen'));
    const look = spyTool({ effect: 'read', local: true, run });
    const calls = [...Array(40).fill('look'), 'save'].map((tool) => ({ tool }));
    const lw = await desk([{ calls }, 'Done.'], { tools: { look: look.tool, save } });
    const { id, status } = await lw.ended(await lw.start());

    assert.equal(status, 'completed');
    const ordinary = (await lw.activities(id)).filter((name) => name === 'runCall').length - 1;
    assert.ok(ordinary > 0 && ordinary < 40, `${ordinary} of 40 calls were ordinary activities`);
  });

  it('wait for approval and time out like any other', async () => {
    const gated = spyTool({ effect: 'read', local: true, approval: true, preview: () => 'Looks.' });
    const slow = spyTool({ effect: 'read', local: true, timeout: '10ms', run: () => new Promise(() => {}) });
    const lw = await desk([call('gated'), call('slow'), 'Done.'], { tools: { gated: gated.tool, slow: slow.tool } });
    const id = await lw.start();
    const [approval] = await lw.parked(id);
    assert.equal(gated.runs.length, 0);
    await lw.answer(approval, 'approve');

    assert.equal((await lw.ended(id)).status, 'completed');
    assert.deepEqual([gated.runs.length, slow.runs.length], [1, 3]);
    assert.match(lw.results()[1].text, /did not finish/);
  });

  it('must be quick reads', () => {
    for (const definition of [{}, { effect: 'idempotent' }, { effect: 'read', timeout: '3s' }]) {
      const tools = { look: spyTool({ ...definition, local: true }).tool };
      assert.throws(() => prepareConfig({ agents: { desk: { model: 'ollama/x', instructions: '', tools } } }, {}), {
        code: 'config_invalid',
        message: /look\.local: only a read/,
      });
    }
  });
});
