import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { Agent, OpenAIProvider, setTracingDisabled, tool } from '@openai/agents';
import { z } from 'zod';
import { openAiHarness } from '../../examples/openai-agents/harness.js';
import { scriptedProvider, USAGE } from '../kernel/models/wire.js';
import { spyTool } from '../support/longwatch.js';
import { gate, until } from '../support/until.js';
import { harnessDesk } from './support.js';

const calling = (name: string, args = {}) => ({
  calls: [{ id: `call_${name}`, tool: name, args: JSON.stringify(args) }],
});

async function supportDesk(script, tools = {}, around = (host, run) => run(host)) {
  setTracingDisabled(true);
  const server = await scriptedProvider(script);
  const provider = new OpenAIProvider({
    apiKey: 'scripted',
    baseURL: `${server.url}/compatible/v1`,
    useResponses: false,
  });
  const refunds = [];
  const refund = tool({
    name: 'refund',
    description: 'Refund a charge.',
    parameters: z.object({ charge: z.string() }),
    execute: ({ charge }) => (refunds.push(charge), 'refunded'),
  });
  const agent = new Agent({ name: 'Support', model: await provider.getModel('scripted'), tools: [refund] });
  const harness = openAiHarness(agent);
  const run = (host) => around(host, (each) => harness.run(each));
  return { ...(await harnessDesk({ ...harness, run, hold: '1ms' }, { tools })), ...server, refunds };
}

describe('the example adapter, with the real OpenAI Agents SDK (scripted model)', () => {
  it("gates the agent's own tool and Longwatch's, and asks the model nothing twice across parks", async () => {
    const email = spyTool();
    const script = [
      { text: 'Refunding.', ...calling('refund', { charge: 'c1' }) },
      calling('email', { to: 'a' }),
      { text: 'Done.' },
    ];
    const lw = await supportDesk(script, { email: email.tool });
    const id = await lw.start('Refund c1.');
    await lw.stopped(id);
    const [first] = await lw.parked(id);
    assert.deepEqual([first.tool, first.args, lw.refunds], ['harness_refund', { charge: 'c1' }, []]);
    await lw.answer(first, 'approve');
    await lw.stopped(id, 2);
    await lw.answer((await lw.parked(id))[0], 'deny');

    const { output, usage } = await lw.ended(id);
    assert.deepEqual([output, lw.refunds, email.runs, lw.requests.length], ['Done.', ['c1'], [], 3]);
    assert.deepEqual([usage.turns, usage.tokens], [3, 3 * (USAGE.input + USAGE.output)]);
    assert.match(JSON.stringify(lw.requests[2].body.messages), /a person denied this call/);
    assert.deepEqual(
      (await lw.log(id, 'message')).map(({ text }) => text),
      ['Refund c1.', 'Refunding.', 'Done.'],
    );

    await lw.ended((await lw.client.startJob({ agent: 'desk', prompt: 'Thanks.', from: { job: id } })).id);
    assert.match(JSON.stringify(lw.requests[3].body.messages), /Refund c1\..*Done\..*Thanks\./);
  });

  it('tells the model what had run before an interrupt', async () => {
    const released = gate();
    const email = spyTool({ approval: false, run: () => released.opened.then(() => 'sent') });
    const lw = await supportDesk([calling('email'), { text: 'Stopped.' }], { email: email.tool });
    const id = await lw.start();
    await until(() => email.runs.length);
    await lw.client.intervene(id, { kind: 'inject_message', text: 'Stop.', priority: 'interrupt' });
    released.open();
    assert.equal((await lw.ended(id)).output, 'Stopped.');
    const { messages } = lw.requests.at(-1).body;
    assert.match(JSON.stringify(messages), /sent.*Stop\./);
    // A provider refuses a call that has no result.
    const count = (has) => messages.filter(has).length;
    assert.equal(
      count(({ tool_calls }) => tool_calls),
      count(({ role }) => role === 'tool'),
    );
  });

  it('reads a prompt whose first run ended before it could save', async () => {
    const around = (host, run) => (host.prompt === 'Two.' && !host.isResumed ? assert.fail() : run(host));
    const lw = await supportDesk([{ text: 'First.' }, { text: 'Second.' }], {}, around);
    const first = await lw.ended(await lw.start('One.'));
    const { id } = await lw.ended(
      (await lw.client.startJob({ agent: 'desk', prompt: 'Two.', from: { job: first.id } })).id,
    );
    await lw.client.retryJob(id);
    assert.equal((await lw.ended(id)).output, 'Second.');
  });

  it('charges its last reply once when the run ends before the answer is stored', async () => {
    const around = async (host, run) => {
      const answer = await run(host);
      return host.isResumed ? answer : assert.fail();
    };
    const lw = await supportDesk([{ text: 'Done.' }], {}, around);
    const { id } = await lw.ended(await lw.start());
    await lw.client.retryJob(id);
    const { output, usage } = await lw.ended(id);
    assert.deepEqual([output, lw.requests.length, usage.tokens], ['Done.', 1, USAGE.input + USAGE.output]);
  });

  it('stays short', () => {
    const source = readFileSync(new URL('../../examples/openai-agents/harness.ts', import.meta.url), 'utf8');
    assert.ok(source.split('\n').length <= 100);
  });
});
