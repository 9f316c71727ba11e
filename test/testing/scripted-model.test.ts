import assert from 'node:assert/strict';
import { scriptedModel } from '../../testing/index.js';

const said = (role, text) => ({ role, content: [{ type: 'text', text }] });

async function ask(model, prompt) {
  const events = [];
  for await (const event of (await model.doStream({ prompt })).stream) events.push(event);
  const text = events.map(({ delta = '' }) => delta).join('');
  return { text, calls: events.filter(({ type }) => type === 'tool-call') };
}

describe('scriptedModel', () => {
  const first = [said('user', 'Go.')];
  const second = [...first, said('assistant', 'One.'), said('user', 'More.')];

  it('takes the turn from the transcript, so that one script serves many jobs', async () => {
    const model = scriptedModel(['One.', ' Two,\n\nspaced. ']);
    const replies = [await ask(model, second), await ask(model, first), await ask(model, first)];

    assert.deepEqual(
      replies.map(({ text }) => text),
      [' Two,\n\nspaced. ', 'One.', 'One.'],
    );
  });

  it('sends a string as arguments unchanged, so that it can be broken JSON', async () => {
    const model = scriptedModel([
      { calls: [{ tool: 'a', args: '{"n":' }, { tool: 'a', args: { n: 1 } }, { tool: 'a' }] },
    ]);

    assert.deepEqual(
      (await ask(model, first)).calls.map(({ input }) => input),
      ['{"n":', '{"n":1}', '{}'],
    );
  });

  it('fails with a status that is not retried when the script runs out', async () => {
    await assert.rejects(ask(scriptedModel(['One.']), second), { message: /no reply for turn 2/, statusCode: 400 });
  });
});
