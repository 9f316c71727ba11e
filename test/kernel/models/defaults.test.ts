import assert from 'node:assert/strict';
import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { createAmazonBedrock } from '@ai-sdk/amazon-bedrock';
import { createAzure } from '@ai-sdk/azure';
import { findContextWindow } from '../../../activities/kernel/models/context-window.js';
import { PACKAGE_ROOT } from '../../../client/kernel/base/package.js';
import { prepareTool } from '../../../core/kernel/agents/config-tools.js';
import { prepareConfig } from '../../../core/features.js';
import { findListing } from '../../../core/kernel/turns/prices.js';
import { DEFAULT_MODELS } from '../../../examples/support/model.js';
import { installation, spyTool } from '../../support/longwatch.js';
import { wireCall } from './strict-provider.js';
import { ask, KEY, MODELS, scriptedProvider } from './wire.js';

describe('the default models', () => {
  it('are current in the price list, and are the only ones that the manual and the example name', () => {
    const defaults = Object.values(DEFAULT_MODELS);
    const files = ['docs', 'examples'].flatMap((folder) =>
      readdirSync(join(PACKAGE_ROOT, folder), { recursive: true }).map((file) => join(folder, file)),
    );
    const named = ['README.md', ...files.filter((file) => /\.(md|ts)$/.test(file))].flatMap(
      (file) => readFileSync(join(PACKAGE_ROOT, file), 'utf8').match(/\b(claude-\w+-|gpt-|gemini-)\d[\w.-]*\w/g) ?? [],
    );

    assert.deepEqual(new Set(named), new Set(defaults.map((model) => model.split('/')[1])));
    for (const model of defaults)
      assert.deepEqual(findListing(model), { id: model.split('/')[1], isDeprecated: false });
  });

  it('have a price and a window under compatible/, where the price list knows the address', () => {
    const config = {
      agents: { desk: { model: MODELS.openai.replace('openai', 'compatible'), instructions: 'Help.' } },
    };
    const at = (OPENAI_COMPATIBLE_BASE_URL) => prepareConfig(config, { OPENAI_COMPATIBLE_BASE_URL }).agents.get('desk');
    const [listed, own] = [at('https://api.openai.com/v1'), at('http://127.0.0.1:8000/v1')];

    assert.deepEqual([listed.info.priced, listed.windowTokens > 256_000, own.info.priced], [true, true, false]);
  });
});

describe("Ollama's context window (scripted server)", () => {
  const loaded = (context_length, name = 'qwen3:latest') => ({
    models: [
      { name: 'other:1b', context_length: 1 },
      { name, context_length },
    ],
  });
  const details =
    (more = {}) =>
    () => ({ model_info: { 'qwen3.context_length': 40_960 }, ...more });
  async function windowWith(routes, model = 'qwen3') {
    const { env } = await scriptedProvider([], routes);
    const agent = { model: `ollama/${model}`, definition: {} };
    return (await findContextWindow(agent, env, AbortSignal.timeout(20_000))).tokens;
  }

  it('is what the model runs with, not what it was trained for', async () => {
    let isLoaded = false;
    const unloaded = {
      ps: () => (isLoaded ? loaded(32_768) : { models: [] }),
      show: details(),
      generate: ({ prompt }) => ((isLoaded = prompt === undefined), {}),
    };

    assert.equal(await windowWith({ ps: () => loaded(8192), show: details() }), 8192);
    assert.equal(await windowWith({ show: details({ parameters: 'stop "x"\nnum_ctx      16384' }) }), 16_384);
    assert.equal(await windowWith(unloaded), 32_768);
    assert.equal(await windowWith({ show: details() }, 'qwen3:480b-cloud'), 40_960);
  });

  it("is Ollama's smallest default when Ollama does not say", async () => {
    assert.deepEqual([await windowWith({}), await windowWith({ show: details() })], [4096, 4096]);
  });

  it('does not make a prompt too long while Ollama is away or lacks the model', async () => {
    const lw = await installation();
    const missing = { status: 404, body: { error: "model 'qwen3' not found" } };
    let routes;
    const server = await scriptedProvider(() => (routes.show === missing ? missing : { text: 'Done.' }), {
      ps: () => routes.ps.shift(),
      show: () => routes.show,
    });
    const agent = { model: 'ollama/qwen3', instructions: 'Help.', modelRetries: { max: 1, firstDelay: '1ms' } };
    await lw.work({ agents: { desk: agent } }, server.env);
    const run = async () => lw.ended(await lw.start('word '.repeat(5000)));
    const down = { status: 503, body: {} };

    routes = { ps: [down, loaded(64_000)], show: down };
    assert.deepEqual([(await run()).output, server.requests.length], ['Done.', 1]);
    routes = { ps: [], show: missing };
    assert.match((await run()).error.message, /ollama pull/);
    routes = { ps: [] };
    assert.match((await run()).error.message, /does not say.*Set modelSettings\.contextTokens/);
    await server.close();
    assert.equal((await run()).error.code, 'model_unreachable');
  });

  it('does not cut a result to a guess while Ollama is away', async () => {
    const lw = await installation();
    const answers = [loaded(64_000), { status: 503, body: {} }, loaded(64_000)];
    const script = (request) => (request.n === 0 ? wireCall(request, 'look') : { text: 'Done.' });
    const server = await scriptedProvider(script, { ps: () => answers.shift() });
    const tools = { look: spyTool({ effect: 'read', run: () => 'x'.repeat(10_000) }).tool };
    const agent = { model: 'ollama/qwen3', instructions: 'Help.', tools, modelRetries: { firstDelay: '1ms' } };
    await lw.work({ agents: { desk: agent } }, server.env);

    assert.equal((await lw.ended(await lw.start())).output, 'Done.');
    assert.equal(server.requests[1].results[0].text.length, 10_000);
  });

  it('is kept to by a job, which fails rather than send a prompt that would be cut', async () => {
    const lw = await installation();
    const script = (request) => (request.n === 0 ? wireCall(request, 'look') : { text: 'Done.' });
    const server = await scriptedProvider(script, { ps: () => loaded(4096) });
    const look = spyTool({ effect: 'read', run: () => 'x'.repeat(24_000) }).tool;
    await lw.work({ agents: { desk: { model: 'ollama/qwen3', instructions: 'Help.', tools: { look } } } }, server.env);

    assert.equal((await lw.ended(await lw.start())).output, 'Done.');
    assert.ok(JSON.stringify(server.requests[1].body).length < 4096 * 3);

    const { error } = await lw.ended(await lw.start('word '.repeat(5000)));
    assert.deepEqual([error.code, server.requests.length], ['model_context_full', 2]);
    assert.match(error.message, /window of 4096.*OLLAMA_CONTEXT_LENGTH/);
  });
});

describe('the tools of a request (scripted server)', () => {
  it('have the reader of long results from the start, unless it would be the 129th', async () => {
    for (const [own, sent] of [
      [1, 2],
      [128, 128],
    ]) {
      const tools = Object.fromEntries(Array.from({ length: own }, (_, n) => [`t${n}`, spyTool().tool]));
      const [lw, server] = [await installation(), await scriptedProvider([{ text: 'Done.' }])];
      await lw.work({ agents: { desk: { model: MODELS.compatible, instructions: 'Help.', tools } } }, server.env);
      await lw.ended(await lw.start());
      assert.equal(server.requests[0].body.tools.length, sent);
    }
  });
});

describe("a model object from a provider's own package", () => {
  /** The body of the request that the package makes. Nothing is sent. */
  async function bodyFrom(makeModel, more?) {
    let body;
    const fetch = async (_, init) => ((body = JSON.parse(init.body)), new Response('{}', { status: 500 }));
    await ask(makeModel({ apiKey: KEY, baseURL: 'http://127.0.0.1/v1', fetch }), {}, more);
    return body;
  }

  it('asks Azure to store nothing, and to leave optional arguments optional', async () => {
    const azure = (settings) => createAzure(settings)('my-deployment');
    const tools = [prepareTool('pay', spyTool().tool, 'pay')];
    for (const providerOptions of [{}, { azure: { user: 'ann' } }, { openai: { user: 'ann' } }]) {
      const body = await bodyFrom(azure, { tools, modelSettings: { providerOptions } });
      assert.deepEqual(
        [body.store, body.tools[0].strict, body.user],
        [false, false, Object.values(providerOptions)[0]?.user],
      );
    }
    assert.equal(
      (await bodyFrom(azure, { modelSettings: { providerOptions: { azure: { store: true } } } })).store,
      true,
    );
  });

  it('gives Bedrock cache points, for a model that has a cache', async () => {
    const bedrock = (id) => (settings) => createAmazonBedrock({ ...settings, region: 'us-east-1' })(id);

    const { system, messages } = await bodyFrom(bedrock('us.anthropic.claude-sonnet-5-5'));

    assert.deepEqual(
      [system.at(-1), messages.at(-1).content.at(-1)],
      Array(2).fill({ cachePoint: { type: 'default' } }),
    );
    assert.doesNotMatch(JSON.stringify(await bodyFrom(bedrock('meta.llama3-70b-instruct-v1:0'))), /cachePoint/);
  });
});
