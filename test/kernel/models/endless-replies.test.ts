import assert from 'node:assert/strict';
import { setTimeout as sleep } from 'node:timers/promises';
import { z } from 'zod';
import { limitedFetch } from '../../../activities/kernel/base/responses.js';
import { askOllamaForWindow } from '../../../activities/kernel/models/ollama.js';
import { prepareTool } from '../../../core/kernel/agents/config-tools.js';
import { endlessly, endlessModel, loopbackServer, MEBIBYTE, pour } from '../../support/endless.js';
import { until } from '../../support/until.js';
import { ask, envFor, MODELS } from './wire.js';

/** A provider that answers every request with `pieces`. `open` counts the responses that nobody has hung up on. */
async function pouring(pieces: () => Iterable<string> | AsyncIterable<string>, status = 200) {
  const state = { open: 0 };
  const url = await loopbackServer(async (_request, response) => {
    state.open++;
    await pour(response, pieces(), status);
    state.open--;
  });
  return { url, env: envFor(url), hungUp: () => until(() => state.open === 0) };
}

describe('a reply that never ends (scripted provider)', () => {
  it('hangs up on one endless line from any provider, charges the request, and does not retry', async () => {
    const { env, hungUp } = await pouring(() => endlessly(MEBIBYTE, 'data: '));
    // Gemini's request takes another path if a tool has a record.
    const input = z.object({ fields: z.record(z.string(), z.string()) });
    const tools = [prepareTool('save', { description: 'Save', input, run: () => '' }, 'save')];

    for (const model of Object.values(MODELS)) {
      const { failure, usage } = await ask(model, env, { tools });
      assert.deepEqual([failure.code, failure.retryable, usage.estimated], ['model_truncated', false, true], model);
      assert.match(failure.what, /16 MiB/);
    }
    await hungUp();
  });

  it('reads the start of an endless error, and goes by its status', async () => {
    const { env, hungUp } = await pouring(() => endlessly(MEBIBYTE, 'Slow down. '), 429);
    const { failure, usage } = await ask(MODELS.anthropic, env);
    assert.deepEqual([failure.code, usage], ['model_rate_limited', undefined]);
    assert.match(failure.what, /Slow down/);
    await hungUp();
  });

  it("stops reading Ollama's endless answer about its window", async () => {
    const { env } = await pouring(() => endlessly(MEBIBYTE));
    const answer = await askOllamaForWindow('any', env, new AbortController().signal);
    assert.deepEqual(answer, { kind: 'failed', why: 'the response is too large' });
  });

  it('limits each event and the whole response, whatever ends a line and wherever a chunk ends', async () => {
    const read = async (pieces: string[], totalBytes = 1000) => {
      const { url } = await pouring(async function* () {
        for (const piece of pieces) yield await sleep(2, piece);
      });
      return (await limitedFetch({ eventBytes: 150, totalBytes })(url)).text();
    };
    const line = `data: ${'x'.repeat(10)}`;
    for (const end of ['\n', '\r\n', '\r']) {
      const events = Array.from({ length: 12 }, () => [line + end, end]).flat();
      assert.equal(await read(events), events.join(''));
      await assert.rejects(read(events, 200), /too large/);
      await assert.rejects(read(events.filter((piece) => piece !== end)), /too large/);
    }
  });
});

describe('a model object that ignores the abort and never ends', () => {
  it('is stopped at the time limit for one reply, and what it wrote is charged', async () => {
    const { model, state } = endlessModel();
    const { failure, usage } = await ask(model, {}, { maxMs: 200 });

    assert.deepEqual([failure.code, failure.retryable, usage.estimated], ['model_truncated', false, true]);
    assert.match(failure.remedy, /maxWorkTime/);
    assert.ok(usage.output > 0);
    await until(() => state.cancelled === 1);
  });

  const big = 'x'.repeat(100_000);
  const floods = {
    text: () => ({ type: 'text-delta', id: 'a', delta: big }),
    'whole calls': (n) => ({ type: 'tool-call', toolCallId: `c${n}`, toolName: 'pay', input: big }),
    'empty parts': () => ({ type: 'text-start', id: 'a' }),
    metadata: (n) => ({ type: 'reasoning-end', id: `r${n}`, providerMetadata: { acme: { signature: big } } }),
    'reasoning details': () => ({
      type: 'raw',
      rawValue: { choices: [{ delta: { reasoning_details: [{ type: 'reasoning.encrypted', data: big }] } }] },
    }),
  };
  for (const [name, event] of Object.entries(floods))
    it(`is stopped by the size of its ${name}`, async () => {
      const { failure } = await ask(endlessModel(event, 0).model, {});
      assert.deepEqual([failure.code, failure.what], ['model_truncated', 'the reply grew past 8 million characters']);
    });
});
