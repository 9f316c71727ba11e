import assert from 'node:assert/strict';
import fc from 'fast-check';
import { prepareTool } from '../../../core/kernel/agents/config-tools.js';
import { callsOf } from '../../../core/kernel/turns/transcript.js';
import { orient } from '../../orientation/helpers.js';
import { installation, spyTool, uniqueName } from '../../support/longwatch.js';
import { strictProvider, wireCall } from './strict-provider.js';
import { ask, MODELS } from './wire.js';

const thinkingIn = ({ body }) =>
  body.messages.flatMap(({ content }) => content).filter(({ type }) => type === 'thinking');
const toolNamed = (name, description = 'A tool') => prepareTool(name, spyTool({ description }).tool, name);

/** What can happen to a conversation between two requests. */
const APPENDS = {
  nothing() {},
  message: (state) => state.messages.push({ v: 1, role: 'user', text: 'And hurry.' }),
};
const CHANGES = {
  instructions: (state) => (state.instructions = state.instructions === 'Help.' ? 'Help more.' : 'Help.'),
  rewordedTool: (state, step) => (state.tools[0] = toolNamed('look', `Wording ${step}`)),
  toolGivenOrTaken: (state) =>
    (state.tools = state.tools.length > 1 ? [state.tools[0]] : [...state.tools, toolNamed('pay')]),
  closingText: (state) => (state.closing = state.closing ? '' : 'Be brief.'),
  summary: (state) => (state.messages = state.messages.slice(-1)),
  shorterResult(state, step) {
    for (const callId of [...state.results.keys()].slice(0, 1))
      state.results.set(callId, { status: 'ok', text: `Cut ${step}` });
  },
};

/** Runs a conversation in which each event is followed by a request, and gives the requests that were answered. */
async function converse(server, model, events) {
  const state = { instructions: 'Help.', tools: [toolNamed('look')], messages: [], results: new Map(), closing: '' };
  const answered = [];
  for (const [step, event] of ['nothing', ...events].entries()) {
    (APPENDS[event] ?? CHANGES[event])(state, step);
    const { failure, parts, request } = await ask(model, server.env, state);
    assert.equal(failure, undefined);
    answered.push(server.requests.at(-1));
    state.messages.push({ v: 1, role: 'assistant', parts, request });
    for (const { callId } of callsOf(parts)) state.results.set(callId, { status: 'ok', text: 'Seen.' });
  }
  return answered;
}

describe('reasoning that is bound to its conversation (scripted server that checks the prefix)', () => {
  const events = fc.array(fc.constantFrom(...Object.keys(APPENDS), ...Object.keys({ ...APPENDS, ...CHANGES })), {
    minLength: 3,
    maxLength: 8,
  });
  const looking = () => strictProvider((request) => wireCall(request, 'look'));

  it('is never refused, and is kept for as long as requests only append', async () => {
    const server = await looking();
    await fc.assert(
      fc.asyncProperty(events, async (happened) => {
        const counts = (await converse(server, MODELS.anthropic, happened)).map(
          (request) => thinkingIn(request).length,
        );
        assert.deepEqual(server.refusals, []);
        let hasClosingText = false;
        for (const [step, event] of happened.entries()) {
          if (event in APPENDS && !hasClosingText) assert.equal(counts[step + 1], counts[step] + 1);
          if (event === 'closingText') hasClosingText = !hasClosingText;
        }
      }),
      { seed: 20261229, numRuns: 40 },
    );
  });

  it("is dropped at the server's refusal, once for each change, when the model's name does not tell", async () => {
    const server = await looking();

    const answered = await converse(server, 'anthropic/alias', ['nothing', 'instructions', 'nothing', 'nothing']);

    assert.deepEqual(
      answered.map((request) => thinkingIn(request).length),
      [0, 1, 0, 1, 2],
    );
    assert.equal(server.refusals.length, 1);
  });

  async function jobOn(script, agent = {}) {
    const [lw, server, name] = [await installation(), await strictProvider(script), uniqueName('a')];
    const look = spyTool({ effect: 'read', run: () => 'x'.repeat(30_000) }).tool;
    const deploy = (description = 'Pays') =>
      lw.work(
        {
          agents: {
            [name]: {
              model: MODELS.anthropic,
              instructions: 'Help.',
              tools: { look, pay: spyTool({ description }).tool },
              ...agent,
            },
          },
        },
        server.env,
      );
    const worker = await deploy();
    const { id } = await lw.client.startJob({ agent: name, prompt: 'Go.' });
    return { ...lw, ...server, worker, deploy, id };
  }

  it('is all kept when a long result is excerpted, since the tools stay the same', async () => {
    const lw = await jobOn((request) => (request.n < 3 ? wireCall(request, 'look') : { text: 'Done.' }));

    assert.equal((await lw.ended(lw.id)).output, 'Done.');

    assert.match(lw.requests[1].results[0].text, /Call longwatch_read_result/);
    assert.deepEqual(
      lw.requests.map((request) => thinkingIn(request).length),
      [0, 1, 2, 3],
    );
  });

  it('lets a job go on through a reworded tool, an orientation and a summary', async () => {
    let turns = 0;
    const steps = ['pay', 'pay', 'look', 'look', 'look', 'look'];
    const lw = await jobOn(
      (request) =>
        request.body.tools && turns < steps.length ? wireCall(request, steps[turns++], { turns }) : { text: 'Done.' },
      { modelSettings: { contextTokens: 8000 } },
    );

    const [first] = await lw.parked(lw.id);
    await lw.worker.stop();
    await lw.deploy('Pays someone');
    await lw.answer(first, 'approve');
    const [second] = await lw.parked(lw.id);
    await orient(lw.client, { kind: 'job', job: lw.id }, 'Be brief.');
    await lw.answer(second, 'approve');

    assert.deepEqual([(await lw.ended(lw.id)).output, lw.refusals], ['Done.', []]);
    assert.ok((await lw.log(lw.id, 'progress')).some(({ code }) => code === 'summarised'));
  });
});
