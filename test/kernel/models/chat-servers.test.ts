import assert from 'node:assert/strict';
import { createOpenAICompatible } from '@ai-sdk/openai-compatible';
import { installation, spyTool } from '../../support/longwatch.js';
import { CHAT_SERVERS, DETAILS, strictProvider, wireCall } from './strict-provider.js';
import { ask, scriptedProvider } from './wire.js';

const repliesIn = ({ body }) => body.messages.filter(({ role }) => role === 'assistant');
const rolesIn = ({ body }) => body.messages.map(({ role }) => role).join(' ');

/** A reply with a call, as the first release stored it. */
const stored = (reasoning?: string) => ({
  messages: [
    {
      v: 1,
      role: 'assistant',
      parts: [
        ...(reasoning ? [{ type: 'reasoning', text: reasoning }] : []),
        { type: 'call', callId: 'c', providerId: 'abcdefghi', tool: 'pay', input: '{}' },
      ],
    },
  ],
  results: new Map([['c', { status: 'ok', text: 'Paid.' }]]),
});

describe('chat-completions servers (scripted server with the rules of each)', () => {
  const sentBack = {
    deepseek: { reasoning_content: '' },
    groq: { reasoning: 'Let me think.' },
    openrouter: { reasoning: 'Let me think.', reasoning_details: DETAILS },
    mistral: {},
    qwen: { content: '<think>\nLet me think.\n</think>\n\n' },
  };

  for (const name of Object.keys(CHAT_SERVERS)) {
    it(`gives ${name} its reasoning back as it came, and a message that was sent to the parked job`, async () => {
      const lw = await installation();
      const server = await strictProvider((request) =>
        request.n === 0 ? wireCall(request, 'pay') : { text: 'Paid.' },
      );
      const pay = spyTool();
      await lw.work(
        { agents: { desk: { model: `compatible/${name}-1`, instructions: 'Help.', tools: { pay: pay.tool } } } },
        server.env,
      );
      const id = await lw.start();
      const [approval] = await lw.parked(id);

      await lw.client.intervene(id, { kind: 'inject_message', text: 'Tell Zoë.' });
      await lw.answer(approval, 'approve');

      const job = await lw.ended(id);
      assert.deepEqual([job.error, job.output, pay.runs.length, server.refusals], [null, 'Paid.', 1, []]);
      const { role: _, tool_calls: __, ...fields } = repliesIn(server.requests[1])[0];
      assert.deepEqual(fields, { content: null, ...sentBack[name] });
      assert.deepEqual(server.requests[1].body.messages.at(-1), { role: 'user', content: 'Tell Zoë.' });
      assert.equal(
        rolesIn(server.requests[1]),
        `system user assistant tool ${name === 'mistral' ? 'assistant ' : ''}user`,
      );
      assert.equal((await lw.log(id, 'message')).at(-1).reasoning, 'Let me think.');
    });
  }

  it('does the same for a model object of the generic provider', async () => {
    const server = await strictProvider((request) => wireCall(request, 'pay'));
    const model = createOpenAICompatible({ name: 'mine', baseURL: server.env.OPENAI_COMPATIBLE_BASE_URL })(
      'openrouter-1',
    );

    const { parts } = await ask(model, {});
    const { failure } = await ask(model, {}, { messages: [{ v: 1, role: 'assistant', parts }] });

    assert.deepEqual([failure, repliesIn(server.requests[1])[0].reasoning_details], [undefined, DETAILS]);
  });

  for (const [what, rules, conversation] of [
    ['a reply after the results', 'mistral', { ...stored(), closing: 'Be brief.' }],
    ['no reasoning_content', 'groq', stored('Let me think.')],
    ['no reasoning in any field', 'mistral', stored('Let me think.')],
    ['an empty reasoning_content', 'deepseek', stored()],
  ] as const) {
    it(`learns from one refusal that a server wants ${what}`, async () => {
      const server = await strictProvider(() => ({ text: 'Done.' }), rules);

      const answers = [
        await ask('compatible/alias', server.env, conversation),
        await ask('compatible/alias', server.env, conversation),
      ];

      assert.deepEqual(
        answers.map(({ failure }) => failure),
        [undefined, undefined],
      );
      assert.deepEqual([server.refusals.length, server.requests.length], [1, 3]);
    });
  }

  it('gives up when the workaround is refused too', async () => {
    const error = { message: "Unexpected role 'user' after role 'tool'" };
    const server = await scriptedProvider([{ status: 400, error }]);

    const { failure } = await ask('compatible/alias', server.env);

    assert.deepEqual([failure.code, server.requests.length], ['model_rejected', 2]);
  });

  it("sends Mistral ids of nine characters for another model's calls", async () => {
    const server = await strictProvider(() => ({ text: 'Done.' }));
    const conversation = stored();
    conversation.messages[0].parts[0].providerId = 'toolu_01ABCdefGHI';

    assert.deepEqual(
      [(await ask('compatible/mistral-1', server.env, conversation)).failure, server.refusals],
      [undefined, []],
    );
  });
});
