import assert from 'node:assert/strict';
import { memoryLint, triage } from '../../agents/index.js';
import { prepareConfig } from '../../core/features.js';
import { numbered, passing } from '../passes/helpers.js';
import { until } from '../support/until.js';
import { settings } from './helpers.js';

describe('settings in passes (scripted model)', () => {
  const schedule = { every: '6h' };

  it("gives hasWork and whoHasWork each user's values", async () => {
    const tones = new Map();
    const hasWork = (ctx) => !tones.set(ctx.user.id, ctx.settings.tone);
    const lw = await passing(['Done.'], { settings, schedule, hasWork }, { users: ['ann'] });
    await lw.swept();
    await lw.client.as('ann').overrideAgent('desk', { settings: { tone: 'warm' } });

    await lw.client.triggerAgent('desk');
    await until(() => tones.get('ann') === 'warm');
    assert.equal(tones.get('admin'), 'plain');

    await lw.worker.stop();
    const whoHasWork = (ctx) =>
      ctx.users.map(({ id }) => id).filter((id) => ctx.settingsOf(id).tone !== ctx.settings.tone);
    await lw.deploy({ hasWork: undefined, whoHasWork });
    await lw.client.triggerAgent('desk');
    await lw.endedPasses(1, 'ann');
    assert.deepEqual(await lw.passes(), []);
  });

  it("takes triage's batch and a user's note from its settings, whose defaults are its options", async () => {
    const script = () =>
      JSON.stringify({ decisions: [1, 2, 3].map((event) => ({ event, decision: 'ignore', reason: 'Routine' })) });
    const lw = await passing(script, triage({ schedule, events: { batch: 3, wake: '10ms' }, preferences: 'likes.md' }));
    assert.deepEqual((await lw.client.getAgent('desk')).settings, { batch: 3, preferences: 'likes.md' });
    await assert.rejects(lw.client.updateAgent('desk', { settings: { batch: 201 } }), /at most 200/);
    await assert.rejects(lw.client.overrideAgent('desk', { settings: { preferences: '.x' } }), /path of a note/);

    assert.equal((await lw.client.updateAgent('desk', { settings: { batch: 2 } })).events.batch, 2);
    await lw.client.overrideAgent('desk', { settings: { preferences: 'work.md' } });
    await lw.client.writeNote({ path: 'work.md', text: 'Only outages.' });
    await lw.client.addEvents(numbered(4));
    await lw.settled();

    assert.deepEqual(
      lw.requests.map(({ messages }) => /Only outages[^]*The (\d+) events/.exec(messages[0].text)[1]),
      ['2', '2'],
    );
  });

  it("still names triage's own option when that is wrong", () => {
    const agents = { a: triage({ model: 'ollama/x', events: { batch: 0 } }) };
    assert.throws(() => prepareConfig({ agents }, {}), /agents.a.events.batch: /);
  });

  it("limits the notes linter's prompt by its setting", async () => {
    const lint = memoryLint({ schedule, charsPerPass: 50_000 });
    const lw = await passing(() => '{"findings":[]}', lint);
    await lw.swept();
    assert.deepEqual((await lw.client.getAgent('desk')).settings, { charsPerPass: 50_000 });
    await lw.client.updateAgent('desk', { settings: { charsPerPass: 12_000 } });
    await lw.client.writeNote({ path: 'long.md', text: 'A line of a long note, and some more words.\n'.repeat(900) });

    await lw.client.triggerAgent('desk');

    const { length } = (await until(() => lw.requests[0])).messages[0].text;
    assert.ok(length > 6000 && length < 20_000, `${length}`);
  });
});
