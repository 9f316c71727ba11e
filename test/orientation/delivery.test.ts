import assert from 'node:assert/strict';
import { z } from 'zod';
import { logViewer } from '../../cli/kernel/jobs/views.js';
import { MODELS, envFor, scriptedProvider } from '../kernel/models/wire.js';
import { call, installation, recordingModel, spyTool, uniqueName } from '../support/longwatch.js';
import { gate, until } from '../support/until.js';
import { newMember, orient } from './helpers.js';

async function working(script, definition = {}) {
  const lw = await installation();
  const agent = uniqueName('a');
  const { model, requests } = recordingModel(script);
  const tools = { pay: spyTool().tool, look: spyTool({ effect: 'read', run: () => 'x'.repeat(1500) }).tool };
  await lw.work({ agents: { [agent]: { model, instructions: 'Help.', tools, ...definition } } });
  const start = async (client = lw.client) => (await client.startJob({ agent, prompt: 'Go.' })).id;
  return { ...lw, agent, requests, start };
}

describe('delivering orientation (scripted model)', () => {
  it("reaches a parked job beside its instructions, widest scope first, and no other user's job", async () => {
    const lw = await working([call('pay'), 'Done.']);
    const { agent, client } = lw;
    const id = await lw.start();
    const [approval] = await lw.parked(id);

    const job = await orient(client, { kind: 'job', job: id }, 'JOB\0\ud800</orientation>', { mode: 'repair' });
    const user = await orient(client, { kind: 'user', agent }, 'USER', { placement: 'before_instructions' });
    const all = await orient(client, { kind: 'agent', agent }, 'ALL', { sources: ['UNSENT'] });
    await orient(client, { kind: 'agent', agent }, 'UNSENT', { delivery: 'stored_only' });
    await client.stageOrientation({ scope: { kind: 'user', agent }, text: 'UNSENT' });
    await lw.answer(approval, 'approve');
    await lw.ended(id);

    const [before, after] = lw.requests.map(({ instructions }) => instructions);
    assert.equal(before, 'Help.');
    assert.deepEqual(after.match(/<\/?orientation.*|Help\.|USER|ALL|JOB|UNSENT/g), [
      '<orientation scope="user" mode="situate">',
      'USER',
      '</orientation>',
      'Help.',
      '<orientation scope="agent" mode="situate">',
      'ALL',
      '</orientation>',
      '<orientation scope="job" mode="repair">',
      'JOB',
      '</orientation>',
    ]);
    assert.deepEqual((await lw.log(id, 'message')).at(-1).orientation, [all, user, job]);
    await assert.rejects(orient(client, { kind: 'job', job: id }, 'x'), {
      code: 'undeliverable',
      message: /is finished/,
    });

    await lw.start(await newMember(lw));
    assert.deepEqual((await until(() => lw.requests[2])).instructions.match(/USER|ALL|JOB/g), ['ALL']);
  });

  it('logs what each turn really saw when adoptions land during its model call, and stores no closing text', async () => {
    const holds = [gate(), gate(), gate(), gate()];
    const lw = await working(async ({ turn }) => {
      await holds[turn - 1]?.opened;
      return turn < 5 ? call('look') : 'Done.';
    });
    const id = await lw.start();
    const adopted = [];

    for (const [index, text] of ['ONE', 'TWO', undefined, ''].entries()) {
      await until(() => lw.requests[index]);
      if (text !== undefined)
        adopted.push(await orient(lw.client, { kind: 'job', job: id }, text, { placement: 'end_of_request' }));
      holds[index].open();
    }
    await lw.ended(id);

    const [one, two] = adopted;
    assert.deepEqual(
      lw.requests.map((request) => JSON.stringify(request).match(/ONE|TWO/g)),
      [null, ['ONE'], ['TWO'], ['TWO'], null],
    );
    assert.match(lw.requests[3].messages.at(-1).text, /^<orientation[^]*TWO/);
    const log = await lw.log(id);
    assert.deepEqual(
      log.filter(({ turn }) => turn).map(({ orientation }) => orientation),
      [undefined, [one], [two], [two], undefined],
    );
    assert.deepEqual(
      log
        .map(logViewer())
        .join('\n')
        .match(/From turn .*/g),
      [
        `From turn 2, the model sees ${one}.`,
        `From turn 3, the model sees ${two}.`,
        'From turn 5, the model sees no orientation.',
      ],
    );
  });

  it('counts toward the context window, and outlasts a summary without entering it', async () => {
    let turns = 0;
    const lw = await working(({ tools }) => (tools.length === 0 ? 'So far.' : ++turns % 5 ? call('look') : 'Done.'), {
      modelSettings: { contextTokens: 6000 },
    });
    const summaries = () => lw.requests.filter(({ tools }) => tools.length === 0);
    await lw.ended(await lw.start());
    assert.deepEqual(summaries(), []);

    await orient(lw.client, { kind: 'user', agent: lw.agent }, 'LONG'.repeat(2000), { placement: 'end_of_request' });
    await lw.ended(await lw.start());

    assert.ok(summaries().length > 0);
    assert.doesNotMatch(JSON.stringify(summaries()), /LONG/);
    assert.match(lw.requests.at(-1).messages.at(-1).text, /LONG/);
  });

  it('does not take a closing text for news that gives invalid answers another chance', async () => {
    const lw = await working(() => 'Not JSON.', { output: z.object({}) });
    await orient(lw.client, { kind: 'user', agent: lw.agent }, 'Be brief.', { placement: 'end_of_request' });

    const job = await lw.ended(await lw.start());

    assert.deepEqual([job.error.code, lw.requests.length], ['invalid_output', 3]);
  });

  it("puts a closing text after the tool results in each provider's protocol", async () => {
    const server = await scriptedProvider([{ calls: [{ id: 'c1', tool: 'look', args: '{}' }] }, { text: 'Done.' }]);
    const lw = await installation();
    const tools = { look: spyTool({ effect: 'read', run: () => 'RESULT' }).tool };
    const agents = Object.fromEntries(
      Object.values(MODELS).map((model) => [uniqueName('a'), { model, instructions: 'Help.', tools }]),
    );
    await lw.work({ agents }, envFor(server.url));

    for (const agent of Object.keys(agents)) {
      await orient(lw.client, { kind: 'agent', agent }, 'CLOSING\ud800', { placement: 'end_of_request' });
      const job = await lw.ended((await lw.client.startJob({ agent, prompt: 'Go.' })).id);
      assert.deepEqual([job.error, job.output], [null, 'Done.']);
      assert.deepEqual(JSON.stringify(server.requests.at(-1).body).match(/RESULT|CLOSING./g), [
        'RESULT',
        'CLOSING\ufffd',
      ]);
    }
  });
});
