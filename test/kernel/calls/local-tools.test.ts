import assert from 'node:assert/strict';
import { prepareConfig } from '../../../core/features.js';
import { gate } from '../../support/until.js';
import { call, desk, spyTool } from '../../support/longwatch.js';

async function activitiesOf(lw, id) {
  const { events } = await lw.history(id);
  return events.flatMap((event) => event.activityTaskScheduledEventAttributes?.activityType.name ?? []);
}

describe('local tools (scripted model)', () => {
  it('run with no activity of their own, and leave their results out of history', async () => {
    const look = spyTool({ effect: 'read', local: true, run: () => 'a private result' });
    const lw = await desk([{ calls: [{ tool: 'look' }, { tool: 'look' }] }, 'Done.'], { tools: { look: look.tool } });
    const id = await lw.start();

    assert.equal((await lw.ended(id)).status, 'completed');
    assert.deepEqual(
      lw.results().map(({ text }) => text),
      ['a private result', 'a private result'],
    );
    assert.deepEqual(await activitiesOf(lw, id), ['takeTurn', 'takeTurn']);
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
    const calls = Array.from({ length: 40 }, () => ({ tool: 'look' }));
    const lw = await desk([{ calls }, 'Done.'], { tools: { look: look.tool } });
    const { id, status } = await lw.ended(await lw.start());

    assert.equal(status, 'completed');
    const ordinary = (await activitiesOf(lw, id)).filter((name) => name === 'runCall').length;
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
