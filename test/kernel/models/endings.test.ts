import assert from 'node:assert/strict';
import { prepareTool } from '../../../core/kernel/agents/config-tools.js';
import { call, desk, spyTool } from '../../support/longwatch.js';
import { onTheWire } from './jobs.js';
import { ask, eventsOf, MODELS, scriptedProvider } from './wire.js';

const quickly = { modelRetries: { max: 1, firstDelay: '1ms' } };
const calls = [{ id: 'c1', tool: 'pay', args: '{}' }];

async function failureAfter(provider, reply) {
  return (await ask(MODELS[provider], (await scriptedProvider([reply])).env)).failure;
}

describe('how a reply ended (scripted server)', () => {
  for (const [provider, code, reasons] of [
    [
      'compatible',
      'model_error',
      ['abort', 'insufficient_system_resource', 'error', 'network_error', 'never_seen_before'],
    ],
    ['compatible', 'model_context_full', ['model_length', 'model_context_window_exceeded']],
    ['compatible', 'model_refused', ['sensitive', 'content_filter']],
    [
      'google',
      'model_error',
      ['UNEXPECTED_TOOL_CALL', 'MALFORMED_RESPONSE', 'MALFORMED_FUNCTION_CALL', 'OTHER', 'LANGUAGE'],
    ],
    ['anthropic', 'model_error', ['pause_turn', 'compaction']],
    ['openai', 'model_error', ['never_seen_before']],
  ] as const) {
    it(`uses neither text nor calls after ${provider}'s ${reasons.join(', ')}`, async () => {
      for (const finish of reasons)
        for (const reply of [{ text: 'I have refun' }, { calls }]) {
          const failure = await failureAfter(provider, { ...reply, finish });
          assert.deepEqual([finish, failure?.code, failure?.what.includes(finish)], [finish, code, true]);
        }
    });
  }

  it('takes the other words that servers have for a good end', async () => {
    for (const finish of ['end', 'eos', 'eos_token', 'stop_sequence', 'end_turn', 'STOP'])
      assert.equal(await failureAfter('compatible', { text: 'Done.', finish }), undefined);
    assert.equal(await failureAfter('compatible', { calls, finish: 'stop' }), undefined);
  });

  it('sees a bad ending that the stream follows or disguises with a good one', async () => {
    const text = 'I have refun';
    const stop = (more = {}) => ({ choices: [{ index: 0, delta: {}, finish_reason: 'stop', ...more }] });
    const endingWith = (type, status) => [
      ...eventsOf('openai', { text }).slice(0, -1),
      { type, response: { status, usage: { input_tokens: 1, output_tokens: 1 } } },
    ];
    for (const [provider, events, code] of [
      ['compatible', [...eventsOf('compatible', { text, finish: 'abort' }), stop()], 'model_error'],
      ['compatible', [...eventsOf('compatible', { text, finish: 'length' }), stop()], 'model_truncated'],
      [
        'compatible',
        [...eventsOf('compatible', { text }), stop({ native_finish_reason: 'MALFORMED_FUNCTION_CALL' })],
        'model_error',
      ],
      ['compatible', [...eventsOf('compatible', { text }), stop({ native_finish_reason: 'completed' })], undefined],
      ['openai', endingWith('response.incomplete', 'incomplete'), 'model_error'],
      ['openai', endingWith('response.completed', 'cancelled'), 'model_error'],
      ['openai', endingWith('response.completed', 'completed'), undefined],
    ])
      assert.equal((await failureAfter(provider, { events }))?.code, code, JSON.stringify(events.at(-1)));
  });

  it('does not take silence for an answer after a call that failed, or when the reasoning has more to do', async () => {
    const tools = [prepareTool('pay', spyTool().tool, 'pay')];
    const messages = [
      {
        v: 1,
        role: 'assistant',
        parts: [{ type: 'call', callId: 'c', providerId: 'c', tool: 'pay', input: '{"n":1}' }],
      },
    ];
    const thinking = (reasoning_content) => ({ deltas: [{ reasoning_content }] });
    for (const [status, reply, code] of [
      ['ok', thinking('It is paid.'), undefined],
      ['ok', { text: '<think>It is paid.</think>\n' }, undefined],
      ['denied', {}, undefined],
      ['error', {}, 'model_empty'],
      ['ok', { text: '<think>It is paid, so the answer is yes.' }, 'model_empty'],
      ['ok', thinking('One more.\n<tool_call>{"name":"pay","arguments":{"n":2}}</tool_call>'), 'model_empty'],
    ]) {
      const { env } = await scriptedProvider([reply]);
      const results = new Map([['c', { status, text: 'Said.' }]]);
      assert.equal(
        (await ask(MODELS.compatible, env, { tools, messages, results })).failure?.code,
        code,
        JSON.stringify(reply),
      );
    }
  });

  it('does not take the words before a call that the server lost for the answer', async () => {
    const failure = await failureAfter('compatible', { text: 'I will pay.', finish: 'tool_calls' });

    assert.deepEqual([failure.code, failure.retryable], ['model_error', true]);
  });

  it('tries a bad ending again, and answers with the whole reply', async () => {
    const lw = await onTheWire([{ text: 'I have refun', finish: 'OTHER' }, { text: 'Refunded.' }], {}, quickly);

    await lw.runEach(({ job }) => assert.deepEqual([job.output, job.usage.tokens], ['Refunded.', 2200]));
  });

  it('fails a job whose first reply stays empty', async () => {
    const lw = await onTheWire([{}, { text: ' \n', signature: 'only reasoning' }], {}, quickly);

    await lw.runEach(({ job, requests }) => assert.deepEqual([job.error?.code, requests.length], ['model_empty', 2]));
  });

  it('completes a job that ends in silence after its calls, and can follow it up', async () => {
    const script = [{ calls }, { signature: 'only reasoning' }, {}, { text: 'Yes.' }];
    const lw = await onTheWire(script, { pay: { approval: false } }, quickly);
    const ids = {};
    await lw.runEach(({ provider, job, pay }) => {
      assert.deepEqual([job.status, job.output, pay.runs.length], ['completed', '', 1]);
      ids[provider] = job.id;
    });

    for (const [agent, job] of Object.entries(ids)) {
      const { id } = await lw.client.startJob({ agent, prompt: 'Is it paid?', from: { job } });
      assert.equal((await lw.ended(id)).output, 'Yes.');
      assert.doesNotMatch(JSON.stringify(lw.requestsTo(agent).at(-1).body), /only reasoning/);
    }
  });

  it('does not take silence for an answer after calls that could not run', async () => {
    const lw = await desk([call('no_such_tool'), ''], { tools: { pay: spyTool().tool }, ...quickly });

    assert.equal((await lw.ended(await lw.start())).error?.code, 'model_empty');
  });
});
