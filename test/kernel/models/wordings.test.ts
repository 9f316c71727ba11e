import assert from 'node:assert/strict';
import { installation, spyTool } from '../../support/longwatch.js';
import { strictProvider, wireCall } from './strict-provider.js';
import { ask, MODELS, scriptedProvider } from './wire.js';

const nested = (message, more = {}) => ({ error: { message, ...more } });

async function failuresOf(cases) {
  const { env } = await scriptedProvider(
    cases.map(([status, body]) => ({ status, body: typeof body === 'string' ? nested(body) : body })),
  );
  const failures = [];
  for (const _ of cases) failures.push((await ask(MODELS.compatible, env)).failure);
  return failures;
}

async function assertAll(code, cases) {
  const failures = await failuresOf(cases);
  assert.deepEqual(
    failures.map((failure, index) => [cases[index][1], failure.code, failure.windowTokens]),
    cases.map(([, body, limit]) => [body, code, limit]),
  );
}

describe("a server's own words for a refusal (scripted server)", () => {
  it('knows a request that is too long, and the limit if it is named', () =>
    assertAll('model_context_full', [
      [
        400,
        {
          code: 'Client specified an invalid argument',
          error: "This model's maximum prompt length is 4096 but the request contains 5000 tokens.",
        },
        4096,
      ],
      [400, "You passed 5000 input tokens. However, the model's context length is only 4096 tokens", 4096],
      [400, { error: 'The number of tokens to keep from the initial prompt is greater than the context length' }],
      [400, { message: 'Input is too long for requested model.' }],
      [400, 'prompt is too long: 209375 tokens > 200000 maximum', 200_000],
      [400, 'input length and `max_tokens` exceed context limit: 188240 + 21333 > 200000'],
      [400, [nested('The input token count (185586) exceeds the maximum number of tokens allowed (131072).')], 131_072],
      [500, 'request (5000 tokens) exceeds the available context size (4096 tokens), try increasing it', 4096],
      [400, 'Your request exceeded model token limit: 262144 (requested: 300000)', 262_144],
      [400, nested('Prompt too long', { code: '1261' })],
      [
        400,
        nested('Provider returned error', {
          metadata: { raw: '{"message":"Please reduce the length of the messages or completion."}' },
        }),
      ],
      [422, { error: 'Input validation error: `inputs` must have less than 4096 tokens. Given: 5000' }],
      [500, 'Context size has been exceeded.'],
      [400, 'Context length exceeded'],
      [400, 'Input exceeds the model context'],
      [400, 'The request is too long for the context window'],
      [400, 'Input length 5000 exceeds maximum allowed token size 4096'],
      [400, 'Unable to submit request because the input token count is 9000 but model only supports up to 8192.', 8192],
      [400, 'too many tokens: total number of tokens in the prompt cannot exceed 2048 - received 6354.', 2048],
      [
        429,
        'Rate limit reached on tokens per minute (TPM): Limit 6000, Used 0, Requested 9400. Please try again.',
        6000,
      ],
      [413, { message: 'failed to parse request' }],
      [
        429,
        nested('Request too large for m in organization o on tokens per min (TPM): Limit 30000, Requested 30601.', {
          code: 'rate_limit_exceeded',
        }),
        30_000,
      ],
      [
        413,
        nested('Request too large for model `m` on tokens per minute (TPM): Limit 6000, Requested 6294', {
          code: 'rate_limit_exceeded',
        }),
        6000,
      ],
    ]));

  it('knows an account that is out of credit or at its spending limit', () =>
    assertAll('model_quota', [
      [429, nested('Insufficient balance', { code: '1113' })],
      [429, nested('余额不足', { code: '1113' })],
      [400, 'You have reached your specified workspace API usage limits.'],
      [
        429,
        nested('You have reached your API usage limits: your organization has crossed its threshold.', {
          type: 'rate_limit_error',
        }),
      ],
      [429, 'Your project has exceeded its monthly spending cap.'],
      [403, { error: 'Your team has either used all available credits or reached its monthly spending limit.' }],
      [400, nested('Blocked.', { code: 'blocked_api_access' })],
      [400, 'Billing hard limit has been reached'],
      [500, 'insufficient balance (1008)'],
      [400, "You've reached your organization's $100 spending limit"],
      [400, 'Budget has been exceeded! Current cost: 10.1, Max budget: 10.0'],
      [403, { code: 30_001, message: 'Sorry, your account balance is insufficient' }],
    ]));

  it('does not take a limit that passes for either of those', () =>
    assertAll('model_rate_limited', [
      [429, 'You exceeded your current quota, please check your plan and billing details. Please retry in 15s.'],
      [
        429,
        'Rate limit reached on tokens per minute (TPM): Limit 6000, Used 5034, Requested 1443. Upgrade at /settings/billing',
      ],
      [
        429,
        nested('You exceeded your current quota. See model-studio/error-code#token-limit', {
          code: 'insufficient_quota',
        }),
      ],
      [429, { message: 'Too many tokens, please wait before trying again.' }],
      [
        429,
        'This request would exceed the rate limit of 40,000 input tokens per minute. Please reduce the prompt length.',
      ],
    ]));

  it('knows a wrong key that comes with a 400', () =>
    assertAll('model_unauthorized', [[400, { error: 'Incorrect API key provided: xa***.' }]]));

  it('does not go by words that an error only quotes, or that are about something else', async () => {
    const echo = { type: 'string_type', loc: ['body'], msg: 'Not valid', input: { content: 'Insufficient funds.' } };
    const failures = await failuresOf([
      [500, `error parsing tool call: raw='{"reason":"insufficient funds"', err=unexpected end of JSON input`],
      [422, { message: { detail: [echo] } }],
      [503, 'Deadline exceeded while waiting for context'],
    ]);

    assert.deepEqual(
      failures.map(({ code }) => code),
      ['model_error', 'model_rejected', 'model_unavailable'],
    );
  });

  it('keeps the text of an error in any shape, also inside a stream', async () => {
    const bodies = [
      { error: 'No way.' },
      { message: 'No way.' },
      { detail: 'No way.' },
      [nested('No way.')],
      { message: { detail: [{ msg: 'No way.' }] } },
    ];
    for (const { what } of await failuresOf(bodies.map((body) => [400, body]))) assert.match(what, /400 \(.*No way\./);

    const { env } = await scriptedProvider([{ events: [{ error: 'No way.' }] }]);
    assert.match((await ask(MODELS.compatible, env)).failure.what, /\(No way\.\)/);
    for (const model of Object.values(MODELS)) {
      const server = await scriptedProvider([{ status: 400, body: { error: 'No way.' } }]);
      assert.match((await ask(model, server.env)).failure.what, /\(No way\.\)/);
    }
  });

  it('says that a model which is not found may be retired, and how to set another', async () => {
    const { env } = await strictProvider(() => ({ text: 'Hi.' }));
    const retired = ['anthropic/claude-sonnet-4-5', 'openai/gpt-5', 'google/gemini-2.5-flash'];
    const failures = [
      ...(await Promise.all(retired.map(async (model) => (await ask(model, env)).failure))),
      ...(await failuresOf([
        [
          400,
          nested('The model `m` has been decommissioned and is no longer supported.', { code: 'model_decommissioned' }),
        ],
        [400, { message: 'Invalid model: m' }],
        [400, 'm is not a valid model ID'],
      ])),
    ];

    for (const { code, what, remedy } of failures)
      assert.match(`${code} ${what} ${remedy}`, /^model_rejected .*may be retired.*agent's model, or LONGWATCH_MODEL/);
  });

  it('names the setting that a server refuses', async () => {
    const cases = [
      [400, '`temperature` is deprecated for this model.', /modelSettings\.temperature/],
      [400, 'max_tokens exceeds maximum allowed tokens (8192)', /modelSettings\.maxOutputTokens/],
      [400, 'max_tokens is too large: 32000.', /modelSettings\.maxOutputTokens/],
      [400, 'library/llama3:latest does not support tools', /one that can call tools/],
      [400, '"auto" tool choice requires --enable-auto-tool-choice', /--tool-call-parser/],
      [404, { detail: 'Not Found' }, /OPENAI_COMPATIBLE_BASE_URL/],
    ];
    for (const [index, { fix }] of (await failuresOf(cases)).entries()) assert.match(fix, cases[index][2]);
  });

  it('fits the very next try to the limit that the server named', async () => {
    const lw = await installation();
    const server = await scriptedProvider((request) => {
      if (JSON.stringify(request.body).length > 2000 * 4)
        return {
          status: 429,
          body: nested('Request too large for m on tokens per min (TPM): Limit 2000, Requested 7000.'),
        };
      return request.results.length === 0 ? wireCall(request, 'look') : { text: 'Done.' };
    });
    const look = spyTool({ effect: 'read', run: () => 'x'.repeat(24_000) }).tool;
    const agent = {
      model: MODELS.compatible,
      instructions: 'Help.',
      tools: { look },
      modelRetries: { firstDelay: '1ms' },
    };
    await lw.work({ agents: { desk: agent } }, server.env);

    assert.deepEqual([(await lw.ended(await lw.start())).output, server.requests.length], ['Done.', 3]);
  });
});
