import assert from 'node:assert/strict';
import { until } from '../../support/until.js';
import { onTheWire, PROVIDERS } from './jobs.js';
import { ask, eventsOf, KEY, MODELS, scriptedProvider } from './wire.js';

const pay = { approval: false };
const paying = { text: 'Paying.', calls: [{ id: 'c1', tool: 'pay', args: '{"amount":1000,"to":"somebody"}' }] };
const quickly = { modelRetries: { max: 1, firstDelay: '1ms' } };
const KEY_VARIABLES = {
  anthropic: 'ANTHROPIC_API_KEY',
  openai: 'OPENAI_API_KEY',
  google: 'GOOGLE_GENERATIVE_AI_API_KEY',
  ollama: 'OLLAMA_API_KEY',
  compatible: 'OPENAI_COMPATIBLE_API_KEY',
};

function refusal(status, message, more = {}, headers = {}) {
  return { status, headers, error: { message, type: 'scripted', status: 'SCRIPTED', code: status, ...more } };
}
const limited = (seconds) => refusal(429, 'Slow down.', {}, { 'retry-after': String(seconds) });

/** Asserts that every provider makes `code` of one answer, and gives the failures. */
async function assertEach(answer, code, retryable) {
  const { env } = await scriptedProvider(typeof answer === 'function' ? answer : [answer]);
  const answers = await Promise.all(PROVIDERS.map((provider) => ask(MODELS[provider], env)));
  assert.deepEqual(
    answers.map(({ failure }, n) => [PROVIDERS[n], failure?.code, failure?.retryable]),
    PROVIDERS.map((provider) => [provider, code, retryable]),
  );
  return answers.map(({ failure }) => failure);
}

describe('a reply that is cut short (scripted server)', () => {
  for (const [cut, how, cause] of [
    ['reset', 'the socket is reset', /ECONNRESET|other side closed/],
    ['end', 'the stream ends cleanly', /ended/],
  ]) {
    it(`runs nothing, and gives up after its tries, when ${how} inside a call's arguments`, async () => {
      const lw = await onTheWire([{ ...paying, cut }], { pay }, quickly);

      await lw.runEach(({ job, requests, pay: spy }) => {
        assert.deepEqual(
          [job.error?.code, requests.length, spy.runs, job.usage.turns],
          ['model_stream_broken', 2, [], 0],
        );
        assert.match(job.error.message, cause);
        assert.match(job.error.message, /after 2 tries/);
        assert.deepEqual(requests[1].body, requests[0].body);
      });
    });
  }

  it('runs only the calls of the whole reply that follows a broken one, and charges for both', async () => {
    const calls = [{ id: 'c0', tool: 'pay', args: '{"amount":1}' }, ...paying.calls];
    const lw = await onTheWire([{ ...paying, calls, cut: 'end' }, paying, { text: 'Paid.' }], { pay }, quickly);

    await lw.runEach(({ job, pay: spy }) => {
      assert.deepEqual([job.output, spy.args()], ['Paid.', [{ amount: 1000, to: 'somebody' }]]);
      assert.ok(job.usage.tokens > 2200 && job.usage.estimated);
    });
  });

  it('names the output limit, and runs nothing', async () => {
    const lw = await onTheWire([{ ...paying, cut: 'limit' }], { pay }, quickly);

    await lw.runEach(({ provider, job, requests, pay: spy }) => {
      // Google does not say that a call had begun.
      const tries = provider === 'google' ? 1 : 2;
      assert.deepEqual(
        [job.error?.code, spy.runs, requests.length, job.usage.tokens],
        ['model_truncated', [], tries, tries * 1100],
      );
      assert.match(job.error.message, /output limit.*maxOutputTokens/);
    });
  });

  it('counts a break before the first word as a broken stream too', async () => {
    for (const answer of [{ events: [], cut: 'end' }, { events: [], cut: 'reset' }, 'hang up'])
      await assertEach(answer, 'model_stream_broken', true);
  });

  it('does not take a reply for an answer when a call in it was begun and never finished', async () => {
    const dropped = new Set(['content_block_stop', 'response.output_item.done']);
    const { env } = await scriptedProvider(({ provider }) => ({
      events: eventsOf(provider, paying).filter(({ type }) => !dropped.has(type)),
    }));

    for (const model of [MODELS.anthropic, MODELS.openai])
      assert.equal((await ask(model, env)).failure?.code, 'model_stream_broken');
  });

  it('names an error that arrives inside the stream by its own cause', async () => {
    for (const [provider, error, code] of [
      ['anthropic', { type: 'overloaded_error', message: 'Busy.' }, 'model_unavailable'],
      ['anthropic', { type: 'rate_limit_error', message: 'Slow down.' }, 'model_rate_limited'],
      ['openai', { type: 'server_error', code: 'server_error', message: 'Oops.' }, 'model_unavailable'],
      ['google', { code: 503, status: 'UNAVAILABLE', message: 'Busy.' }, 'model_unavailable'],
      ['compatible', { code: 429, message: 'Slow down.' }, 'model_rate_limited'],
      ['compatible', { code: 402, message: 'Pay up.' }, 'model_quota'],
    ]) {
      const events = [...eventsOf(provider, paying).slice(0, 3), { type: 'error', sequence_number: 3, error }];
      const { failure } = await ask(MODELS[provider], (await scriptedProvider([{ events }])).env);
      assert.deepEqual([provider, failure.code, failure.what.includes(error.message)], [provider, code, true]);
    }
  });
});

describe('a cooldown (scripted server)', () => {
  const coolingDown = (lw, id) => until(async () => (await lw.log(id, 'progress')).length > 0);

  function assertWaited([first, second], ms) {
    assert.ok(second.at - first.at >= ms, `the next request came after ${second.at - first.at} ms`);
  }

  it('is waited out in every format and through an interrupt, and does not delay a cancel', async () => {
    const lw = await onTheWire(
      ({ provider, n }) => (n > 0 ? { text: 'Done.' } : limited(provider === 'ollama' ? 3600 : 2)),
      {},
      quickly,
    );
    const ids = await Promise.all(PROVIDERS.map(lw.start));
    const steer = async (provider, command) => {
      const id = ids[PROVIDERS.indexOf(provider)];
      await coolingDown(lw, id);
      assert.equal((await lw.client.intervene(id, command)).outcome, 'applied');
    };

    await steer('anthropic', { kind: 'inject_message', text: 'Hurry.', priority: 'interrupt' });
    await steer('ollama', { kind: 'cancel' });

    for (const { agent, status, usage } of await Promise.all(ids.map(lw.ended))) {
      const requests = lw.requestsTo(agent);
      const expected = agent === 'ollama' ? ['cancelled', 1, 0] : ['completed', 2, 1100];
      assert.deepEqual([agent, status, requests.length, usage.tokens], [agent, ...expected]);
      if (agent !== 'ollama') assertWaited(requests, 2000);
    }
    assert.match(JSON.stringify(lw.requestsTo('anthropic')[1].body.messages), /Hurry\./);
  });

  it('holds through a retry of the job that it failed', async () => {
    const lw = await onTheWire([limited(1), { text: 'Done.' }], {}, { modelRetries: { max: 0 } });
    const id = await lw.start('openai');
    assert.equal((await lw.ended(id)).error.code, 'model_rate_limited');

    await lw.client.retryJob(id);

    assert.equal((await lw.ended(id)).output, 'Done.');
    assertWaited(lw.requests, 1000);
  });

  it("is read from milliseconds, a date or Google's body, and lasts a day at most", async () => {
    const details = [{ '@type': 'type.googleapis.com/google.rpc.RetryInfo', retryDelay: '7.5s' }];
    const cooldown = async (answer) =>
      (await ask(MODELS.google, (await scriptedProvider([answer])).env)).failure.cooldownMs;

    assert.equal(await cooldown(refusal(429, 'No.', {}, { 'retry-after-ms': '250' })), 250);
    assert.equal(await cooldown(refusal(429, 'No.', { details })), 7500);
    assert.equal(await cooldown(refusal(503, 'No.', {}, { 'retry-after': '9' })), 9000);
    assert.equal(await cooldown(limited(1e9)), 86_400_000);
    assert.equal(await cooldown(limited('soon')), undefined);
    const dated = await cooldown(limited(new Date(Date.now() + 600_000).toUTCString()));
    assert.ok(dated > 570_000 && dated <= 600_000, `${dated} ms`);
  });
});

describe('a request that is refused or never arrives (scripted server)', () => {
  it("fails at once on a 401, and names the key's variable but never the key", async () => {
    const lw = await onTheWire(({ provider }) => refusal(401, `Wrong key: ${KEY}-${provider}`));

    await lw.runEach(({ provider, job, requests }) => {
      assert.deepEqual([job.error.code, requests.length, job.usage.tokens], ['model_unauthorized', 1, 0]);
      assert.match(job.error.message, new RegExp(`Wrong key.*Check ${KEY_VARIABLES[provider]}`));
      assert.ok(!JSON.stringify(job).includes(KEY));
    }, PROVIDERS);
  });

  it('fails on a missing key without a request, and needs none for a local server', async () => {
    const { env, requests } = await scriptedProvider([{ text: 'Hi.' }]);

    for (const [provider, variable] of Object.entries(KEY_VARIABLES)) {
      const { failure } = await ask(MODELS[provider], { ...env, [variable]: ' ' });
      if (provider === 'ollama' || provider === 'compatible') assert.equal(failure, undefined);
      else
        assert.deepEqual(
          [failure.code, failure.retryable, failure.what.includes(variable)],
          ['missing_key', false, true],
        );
    }
    assert.deepEqual(
      requests.map(({ provider, headers }) => [provider, headers.authorization]),
      [
        ['ollama', undefined],
        ['compatible', undefined],
      ],
    );
  });

  it('fails at once on a key or an address that cannot be sent, and quotes neither', async () => {
    const { env, url, requests } = await scriptedProvider([{ text: 'Hi.' }]);

    for (const [variable, value] of [
      ['OPENAI_API_KEY', `“${KEY}”`],
      ['OPENAI_API_KEY', `${KEY}\nmore`],
      ['OPENAI_BASE_URL', url.replace('http://', '')],
      ['OPENAI_BASE_URL', url.replace('//', `//me:${KEY}@`)],
    ]) {
      const { failure } = await ask(MODELS.openai, { ...env, [variable]: value });
      assert.deepEqual(
        [failure.code, failure.retryable, failure.what.includes(variable)],
        ['model_misconfigured', false, true],
      );
      assert.ok(!JSON.stringify(failure).includes(KEY));
    }
    assert.deepEqual(requests, []);
  });

  it('names the address that cannot be reached, and charges nothing', async () => {
    const { env, url, close } = await scriptedProvider([]);
    await close();

    for (const model of Object.values(MODELS)) {
      const { failure, usage } = await ask(model, env);
      assert.deepEqual([failure.code, failure.retryable, usage], ['model_unreachable', true, undefined]);
      assert.ok(failure.what.startsWith(`${url} cannot be reached`), failure.what);
    }
  });

  it('tries again only where that can help', async () => {
    await assertEach(refusal(404, 'No such model.'), 'model_rejected', false);
    await assertEach(refusal(429, 'No credit.', { type: 'insufficient_quota' }), 'model_quota', false);
    await assertEach(
      refusal(400, 'Bad key.', { details: [{ reason: 'API_KEY_INVALID' }] }),
      'model_unauthorized',
      false,
    );
    await assertEach(refusal(408, 'Too slow.'), 'model_unavailable', true);
    const failures = await assertEach(refusal(529, 'Busy.'), 'model_unavailable', true);
    for (const { what } of failures) assert.match(what, /529 \(Busy\.\)/);
  });

  it('tells a full context window from a wrong setting and from the output limit', async () => {
    const messages = {
      anthropic: 'prompt is too long: 9 tokens > 8 maximum',
      openai: 'Your input exceeds the context window of this model.',
      google: 'The input token count (9) exceeds the maximum number of tokens allowed (8).',
    };
    await assertEach(
      ({ provider }) => refusal(400, messages[provider] ?? "This model's maximum context length is 8 tokens."),
      'model_context_full',
      true,
    );

    const events = eventsOf('anthropic', paying);
    events.at(-2).delta.stop_reason = 'model_context_window_exceeded';
    const { failure } = await ask(MODELS.anthropic, (await scriptedProvider([{ events }])).env);
    assert.equal(failure.code, 'model_context_full');
  });
});
