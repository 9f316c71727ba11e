import assert from 'node:assert/strict';
import { createAnthropic } from '@ai-sdk/anthropic';
import { calcPrice } from '@pydantic/genai-prices';
import { z } from 'zod';
import { prepareTool } from '../../../core/kernel/agents/config-tools.js';
import { baseUrlOf } from '../../../core/kernel/turns/models.js';
import { installation, spyTool } from '../../support/longwatch.js';
import { onTheWire, PROVIDERS } from './jobs.js';
import { ask, eventsOf, KEY, MODELS, scriptedProvider } from './wire.js';

const echo = { effect: 'read', run: ({ n }) => `echo ${n}` };
const echoes = (...ns) => ({ calls: ns.map((n) => ({ id: 'same', tool: 'echo', args: JSON.stringify({ n }) })) });

describe('providers (scripted server)', () => {
  it("streams a tool call and its answer from each provider, with that provider's key, and books the spend", async () => {
    const bearer = (path) => ({ path, header: 'authorization', prefix: 'Bearer ' });
    const expected = {
      anthropic: { path: '/v1/messages', header: 'x-api-key' },
      openai: { ...bearer('/v1/responses') },
      google: {
        path: '/v1beta/models/gemini-3.8-flash:streamGenerateContent?alt=sse',
        header: 'x-goog-api-key',
      },
      ollama: bearer('/v1/chat/completions'),
      compatible: bearer('/v1/chat/completions'),
    };
    const lw = await onTheWire([{ text: 'Looking.', ...echoes(7) }, { text: 'It is 7 é.' }], { echo });

    await lw.runEach(({ provider, job, requests, echo: spy }) => {
      const { path, header, prefix = '' } = expected[provider];
      assert.deepEqual([job.status, job.output, spy.args()], ['completed', 'It is 7 é.', [{ n: 7 }]]);
      assert.deepEqual(
        requests.map((request) => [request.path, request.headers[header]]),
        Array(2).fill([`/${provider}${path}`, `${prefix}${KEY}-${provider}`]),
      );
      if (provider !== 'google') assert.equal(`${provider}/${requests[0].body.model}`, MODELS[provider]);
      for (const sent of ['Help.', 'Go.', 'A tool under test', 'Looking.'])
        assert.ok(JSON.stringify(requests[1].body).includes(sent), sent);
      if (provider === 'anthropic') {
        const { system, messages } = requests[1].body;
        assert.deepEqual(
          [system.at(-1).cache_control, messages.at(-1).content.at(-1).cache_control],
          Array(2).fill({ type: 'ephemeral' }),
        );
      }
      assert.deepEqual(requests[1].calls, [{ id: 'same', tool: 'echo', args: { n: 7 } }]);
      assert.deepEqual(requests[1].results, [{ id: 'same', text: 'echo 7' }]);
      assert.deepEqual([job.usage.tokens, job.usage.estimated], [2200, false]);
      // Asked of the list itself, since its prices change on set dates.
      const price = calcPrice({ input_tokens: 2000, output_tokens: 200 }, MODELS[provider].split('/')[1], {
        providerId: provider,
      });
      assert.equal(Boolean(price), provider !== 'ollama' && provider !== 'compatible');
      assert.equal(job.usage.costUsd.toFixed(6), (price?.total_price ?? 0).toFixed(6));
    }, PROVIDERS);
  });

  it('runs every call and pairs every result when one call id comes on three turns and twice in a reply', async () => {
    const lw = await onTheWire([echoes(1), echoes(2), echoes(3), echoes(4, 5), { text: 'Done.' }], { echo });

    await lw.runEach(({ provider, requests, echo: spy }) => {
      const { calls, results } = requests.at(-1);
      assert.equal(spy.runs.length, 5);
      assert.deepEqual(
        calls.map(({ args }) => args.n),
        [1, 2, 3, 4, 5],
      );
      assert.deepEqual(
        results,
        calls.map(({ id, args }) => ({ id, text: `echo ${args.n}` })),
      );
      assert.notEqual(calls[3].id, calls[4].id);
      if (provider !== 'compatible') assert.equal(new Set(calls.map(({ id }) => id)).size, 5);
      assert.deepEqual(requests.at(-2).calls, calls.slice(0, 3), 'ids stay the same, so prompt caches hold');
    });
  });

  it('runs a tool without parameters on empty arguments, and tells the model of a missing required field', async () => {
    const calls = ['ping', 'pay'].map((tool) => ({ id: tool, tool, args: '' }));
    const lw = await onTheWire([{ calls }, { text: 'Done.' }], {
      ping: { effect: 'read', input: z.object({}) },
      pay: { approval: false, input: z.object({ amount: z.number() }) },
    });

    await lw.runEach(({ job, requests, ping, pay }) => {
      assert.deepEqual([job.status, ping.args(), pay.args()], ['completed', [{}], []]);
      assert.deepEqual(
        requests[1].calls.map(({ args }) => args),
        [{}, {}],
      );
      assert.equal(requests[1].results[0].text, 'done');
      assert.match(requests[1].results[1].text, /invalid arguments: amount/);
    });
  });

  it('charges a flagged estimate when no usage is reported, so that a budget still trips', async () => {
    const lw = await onTheWire(
      [{ ...echoes(1), text: 'x'.repeat(400), usage: null }],
      { echo },
      { budget: { maxTokens: 100 }, onBudgetSpent: 'stop' },
    );

    await lw.runEach(({ job, requests }) => {
      assert.deepEqual([job.status, job.usage.estimated, requests.length], ['failed', true, 1]);
      assert.match(job.error.code, /budget/);
      assert.ok(job.usage.tokens > 100 && job.usage.tokens < 400, `${job.usage.tokens} tokens`);
    });
  });

  it('charges reasoning once, whether a server counts it inside the completion or beside it', async () => {
    const reply = (completion_tokens) => ({
      events: [
        ...eventsOf('compatible', { text: 'Hi.', usage: null }),
        {
          choices: [],
          usage: {
            prompt_tokens: 10,
            completion_tokens,
            total_tokens: 65,
            completion_tokens_details: { reasoning_tokens: 5 },
          },
        },
      ],
    });
    const { env } = await scriptedProvider([reply(55), reply(50)]);

    const answers = [await ask(MODELS.compatible, env), await ask(MODELS.compatible, env)];

    assert.deepEqual(
      answers.map(({ usage }) => usage.output),
      [55, 55],
    );
  });

  it('sends maxOutputTokens, temperature and providerOptions', async () => {
    const { env, requests } = await scriptedProvider([{ text: 'Hi.' }]);
    const modelSettings = { maxOutputTokens: 321, temperature: 0, providerOptions: { compatible: { top_k: 4 } } };

    await ask(MODELS.compatible, env, { modelSettings });

    const { max_tokens, temperature, top_k } = requests[0].body;
    assert.deepEqual([max_tokens, temperature, top_k], [321, 0, 4]);
  });

  it('asks OpenAI to store nothing, and to leave optional arguments optional', async () => {
    const { env, requests } = await scriptedProvider([{ text: 'Hi.' }]);
    const { tool } = spyTool({ input: z.object({ note: z.string().optional() }) });

    await ask(MODELS.openai, env, { tools: [prepareTool('pay', tool, 'pay')] });

    const { store, include, tools } = requests[0].body;
    assert.deepEqual([store, include, tools[0].strict], [false, ['reasoning.encrypted_content'], false]);
  });

  it('sends Anthropic no blank text, which it writes but does not take', async () => {
    const { env, requests } = await scriptedProvider([{ text: '\n\n', ...echoes(1) }]);

    const { parts } = await ask(MODELS.anthropic, env);
    await ask(MODELS.anthropic, env, { messages: [{ v: 1, role: 'assistant', parts }] });

    assert.deepEqual(
      requests[1].body.messages[1].content.map(({ type }) => type),
      ['tool_use'],
    );
  });

  it("takes a blank base URL for the provider's own, and reads OLLAMA_HOST as Ollama does", () => {
    for (const provider of PROVIDERS.slice(0, 3)) {
      const blank = { ANTHROPIC_BASE_URL: '', OPENAI_BASE_URL: ' ', GOOGLE_GENERATIVE_AI_BASE_URL: '' };
      assert.match(baseUrlOf(provider, blank), new RegExp(`^https://.*${provider}`));
    }
    assert.deepEqual(
      ['', 'box', 'box:80', ':9000', '[::1]', 'https://box/v1/'].map((OLLAMA_HOST) =>
        baseUrlOf('ollama', { OLLAMA_HOST }),
      ),
      [
        'http://127.0.0.1:11434/v1',
        'http://box:11434/v1',
        'http://box:80/v1',
        'http://127.0.0.1:9000/v1',
        'http://[::1]:11434/v1',
        'https://box/v1',
      ],
    );
  });
});

describe('model objects (scripted)', () => {
  const usage = { inputTokens: { total: 30 }, outputTokens: { total: 5 } };
  const finish = (unified, raw?) => ({ type: 'finish', finishReason: { unified, raw }, usage });
  const callEvent = { type: 'tool-call', toolCallId: 'c1', toolName: 'echo', input: '{"n":1}' };

  function v4Model(...replies) {
    const prompts = [];
    const doStream = async ({ prompt }) => ({ stream: ReadableStream.from(replies[prompts.push(prompt) - 1]) });
    return { specificationVersion: 'v4' as const, provider: 'acme.messages', modelId: 'one', doStream, prompts };
  }

  it("runs jobs on a v4 model, past events that v3 lacks, and on a provider's own v3 object", async () => {
    const [lw, server] = await Promise.all([installation(), scriptedProvider([echoes(1), { text: 'One.' }])]);
    const v4 = v4Model(
      [
        { type: 'ping' },
        { type: 'custom', kind: 'acme.note' },
        { type: 'reasoning-file' },
        callEvent,
        finish('tool-calls'),
      ],
      [
        { type: 'text-start', id: 't' },
        { type: 'text-delta', id: 't', delta: 'One.' },
        { type: 'text-end', id: 't' },
        finish('stop'),
      ],
    );
    const v3 = createAnthropic({ apiKey: KEY, baseURL: server.env.ANTHROPIC_BASE_URL })('claude-sonnet-5-5');
    const agent = (model) => ({ model, instructions: 'Help.', tools: { echo: spyTool(echo).tool } });
    await lw.work({ agents: { v4: agent(v4), v3: agent(v3) }, prices: { 'acme/one': { input: 1000, output: 4000 } } });

    const jobs = await Promise.all(
      ['v4', 'v3'].map(async (id) => lw.ended((await lw.client.startJob({ agent: id, prompt: 'Go.' })).id)),
    );

    assert.deepEqual(
      jobs.map((job) => [job.output, job.usage.tokens, job.usage.costUsd.toFixed(3)]),
      [
        ['One.', 70, '0.100'],
        ['One.', 2200, '0.006'],
      ],
    );
    assert.deepEqual(v4.prompts[1].at(-1).content, [
      { type: 'tool-result', toolCallId: 'c1', toolName: 'echo', output: { type: 'text', value: 'echo 1' } },
    ]);
  });

  it('uses none of a reply that a v4 model reports as interrupted', async () => {
    const { failure } = await ask(v4Model([callEvent, finish('interrupted')]), {});

    assert.deepEqual([failure?.code, failure?.retryable], ['model_stream_broken', true]);
  });
});
