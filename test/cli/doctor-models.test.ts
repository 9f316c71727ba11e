import assert from 'node:assert/strict';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { PACKAGE_ROOT } from '../../client/kernel/base/package.js';
import { strictProvider, wireCall } from '../kernel/models/strict-provider.js';
import { KEY, MODELS, scriptedProvider } from '../kernel/models/wire.js';
import { shell } from './helpers.js';

/** A script that does what each of the doctor's requests asks. */
function obedient(request) {
  const sent = JSON.stringify(request.body);
  if (sent.includes('JSON Schema')) return { text: '{"sum":5}' };
  if (sent.includes('Call no tool')) return { text: 'ready' };
  if (sent.includes('pineapple')) return { text: 'Pineapple.' };
  return request.results.length > 0 ? { text: request.results[0].text } : wireCall(request, 'look_up_code');
}

/** Each agent has a tool that fails the command if it runs. An agent's `tools` is the name of that tool's argument. */
function projectWith(env, agents) {
  const here = shell(env);
  writeFileSync(
    join(here.cwd, 'longwatch.config.mjs'),
    `import { z } from ${JSON.stringify(join(PACKAGE_ROOT, 'node_modules/zod/index.js'))};
    const toolsOf = (argument = 'at') =>
      ({ pay: { description: 'Pays', input: z.object({ [argument]: z.tuple([z.number()]) }), run: () => process.exit(9) } });
    const agents = Object.entries(${JSON.stringify(agents)}).map(([id, agent]) => [id, { instructions: 'PRIVATE', ...agent, tools: toolsOf(agent.tools) }]);
    export default { agents: Object.fromEntries(agents) };`,
  );
  return async (...flags: string[]) => {
    const { stdout } = await here.run('doctor', '--json', ...flags);
    assert.ok(!stdout.includes(KEY));
    return JSON.parse(stdout).findings.filter(({ check }) => check === 'models');
  };
}

const problemsIn = (findings) => findings.filter(({ code }) => code && code !== 'model_unlisted');

describe("longwatch doctor and the config's models (scripted server)", () => {
  it('calls no model without --models, and warns of an id that the price list does not know', async () => {
    const server = await scriptedProvider(obedient);
    const doctor = projectWith(server.env, {
      a: { model: MODELS.anthropic },
      b: { model: 'anthropic/claude-sonet-5' },
    });

    const findings = await doctor();

    assert.deepEqual(
      findings.map(({ status, code }) => [status, code]),
      [
        ['ok', null],
        ['warning', 'model_unlisted'],
      ],
    );
    assert.match(findings[1].message, /anthropic\/claude-sonet-5/);
    assert.deepEqual(server.requests, []);
  });

  it('takes each model through every step once, in every wire format, and says what that cost', async () => {
    const server = await strictProvider(obedient);
    const models = [MODELS.anthropic, MODELS.openai, MODELS.google, 'compatible/mistral-1', 'ollama/qwen3'];
    const agents = Object.fromEntries([...models, MODELS.anthropic].map((model, index) => [`a${index}`, { model }]));

    const findings = await projectWith(server.env, agents)('--models');

    assert.deepEqual([server.refusals, server.requests.length], [[], 6 * models.length]);
    assert.deepEqual(
      findings.flatMap(({ message }) => message.split(`${MODELS.anthropic}, `).slice(1)),
      [
        'a tool call: works',
        "the call's result: works",
        'a second turn with the reasoning sent back: works',
        'a message after a result: works',
        'a typed answer: works',
        "the schemas of a0's tools: work",
        'cost: $0.018, for 6600 tokens in 6 calls',
      ],
    );
    assert.deepEqual(
      problemsIn(findings).map(({ code, message }) => [code, /^ollama.* 4096 tokens/.test(message)]),
      [['context_window_small', true]],
    );
    assert.doesNotMatch(JSON.stringify(server.requests), /PRIVATE/);
  });

  it('says that something works only if it saw it work', async () => {
    const server = await scriptedProvider((request) => {
      const [{ model }, sent] = [request.body, JSON.stringify(request.body)];
      if (sent.includes('"refused"')) return { status: 400, error: { message: 'Invalid schema for function pay' } };
      if (model === 'garbled' && sent.includes('Call look'))
        return request.calls.length > 0
          ? { text: 'No.' }
          : { calls: [{ id: 'c', tool: 'look_up_code', args: '{"reason":1}' }] };
      if (model !== 'forgetful') return obedient(request);
      if (sent.includes('"reasoning"'))
        return { status: 400, error: { message: "property 'reasoning' is unsupported" } };
      return { deltas: [{ reasoning: 'Hm.' }], ...obedient(request) };
    }, {});
    const doctor = projectWith(server.env, {
      first: { model: MODELS.openai },
      second: { model: MODELS.openai, tools: 'refused' },
      garbled: { model: 'compatible/garbled' },
      forgetful: { model: 'compatible/forgetful' },
      local: { model: 'ollama/qwen3' },
    });

    const said = (await doctor('--models')).map(({ status, message }) => `${status} ${message}`).join('\n');

    for (const expected of [
      /^ok openai.*first's tools: work$/m,
      /^failure openai.*second's tools: .*Invalid schema/m,
      /^ok openai.*sent back: works; the model sent no reasoning$/m,
      /^failure compatible\/garbled, a tool call: the model's call could not be run/m,
      /^ok compatible\/forgetful.*sent back: works without it/m,
      /^warning ollama.*window: Ollama does not say/m,
    ])
      assert.match(said, expected);
  });

  it('names the step that fails and what mends it, and stops calling a model that is not there', async () => {
    const refuse = (status, message) => ({ status, error: { message } });
    const server = await scriptedProvider((request) => {
      const { model, temperature, tools } = request.body;
      if (model === 'gone') return refuse(404, 'The model `gone` does not exist.');
      if (model === 'locked') return refuse(401, `Wrong key: ${KEY}-compatible`);
      if (temperature !== undefined && request.results.length > 0) return refuse(400, "'temperature' is not supported");
      if (model === 'texter' && tools?.[0].function.name === 'look_up_code')
        return { text: '{"name":"look_up_code","arguments":{}}' };
      return model === 'chatty' && !tools ? { text: 'Five!' } : obedient(request);
    });
    const agents = Object.fromEntries(
      ['gone', 'locked', 'texter', 'chatty', 'cold'].map((id) => [id, { model: `compatible/${id}` }]),
    );
    agents.cold.modelSettings = { temperature: 0 };

    const problems = problemsIn(await projectWith(server.env, agents)('--models'));

    const expected = [
      /^failure model_rejected compatible\/gone, a tool call: .*may be retired.*LONGWATCH_MODEL/,
      /^failure model_unauthorized compatible\/locked, a tool call: .*Check OPENAI_COMPATIBLE_API_KEY/,
      /^failure call_as_text compatible\/texter, a tool call: .*parser for tool calls/,
      /^warning invalid_output compatible\/chatty, a typed answer: .*"Five!"/,
      /^failure model_rejected compatible\/cold, the call's result: .*Remove modelSettings\.temperature\.$/,
      /^failure model_rejected compatible\/cold, a message after a result/,
    ];
    assert.equal(problems.length, expected.length);
    problems.forEach(({ status, code, message, remedy }, index) =>
      assert.match(`${status} ${code} ${message} ${remedy}`, expected[index]),
    );
    assert.equal(server.requests.filter(({ body }) => ['gone', 'locked'].includes(body.model)).length, 2);
  });
});
