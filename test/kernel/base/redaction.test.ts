import assert from 'node:assert/strict';
import fc from 'fast-check';
import { redactorFor } from '../../../core/kernel/base/redaction.js';
import { createLogger } from '../../../workers/kernel/logging.js';

function logged(env, write: (log) => void, plain = false) {
  let output = '';
  const original = process.stderr.write.bind(process.stderr);
  process.stderr.write = (text) => Boolean((output += text));
  try {
    write(createLogger(env, plain));
  } finally {
    process.stderr.write = original;
  }
  return output;
}

/** Each puts a secret into a text, and perhaps into the environment. */
const FORMS: ((secret: string) => [string, Record<string, string>?])[] = [
  (s) => [`lw_${s}`],
  (s) => [`sk-ant-api03-${s}`],
  (s) => [`AIza${s}`],
  (s) => [`whsec_${s}`],
  (s) => [`postgres://app:${s}@db:5432/app`],
  (s) => [`smtp://me:a@b/${s}@mail`],
  (s) => [`https://${s}@git.example.com`],
  (s) => [`Authorization: Token ${s}`],
  (s) => [JSON.stringify({ authorization: `Basic ${s}` })],
  (s) => [JSON.stringify(JSON.stringify({ 'x-api-key': s }))],
  (s) => [`Cookie: a=b; longwatch=${s}`],
  (s) => [`Bearer ${s}`],
  (s) => [`host=db password=${s}`],
  (s) => [`https://hooks.slack.com/services/T0/B0/${s}`],
  (s) => [`http://10.0.0.1:8080?code=${s}`],
  (s) => [`-----BEGIN EC PRIVATE KEY-----\n${s}\n-----END EC PRIVATE KEY-----`],
  (s) => [`invalid input syntax for type uuid: "${s}"`],
  (s) => [s, { OPENAI_COMPATIBLE_API_KEY: ` ${s}\n` }],
  (s) => [encodeURIComponent(`${s}/+`), { my_secret: `${s}/+` }],
  (s) => [`${s}#`, { DATABASE_URL: `postgres://app:${s}%23@db/app` }],
  (s) => [s, { OTEL_EXPORTER_OTLP_HEADERS: `a=b,x-team=${s}` }],
];

const PLACES: ((log, text: string) => void)[] = [
  (log, text) => log.warn(text),
  (log, text) => log.warn('said %s', text),
  (log, text) => log.error(new Error(text)),
  (log, text) =>
    log.error({ err: new Error('outer', { cause: new Error('middle', { cause: new Error(text) }) }) }, 'x'),
  (log, text) => log.error({ err: new AggregateError([new Error(text)]) }, 'x'),
  (log, text) => log.error({ err: text }, 'x'),
  (log, text) => log.warn({ deep: [{ er: [text] }], [text]: 1 }, 'x'),
  (log, text) => log.child({ server: text }).warn('x'),
];

describe('secrets in logs', () => {
  it('are hidden in any form and place, and the line stays JSON (seeded)', () => {
    const secrets = fc.stringMatching(/^[A-Za-z0-9]{43,50}$/);
    const prose = fc.string({ maxLength: 30 }).filter((text) => !text.includes('%'));
    for (const form of FORMS) {
      const holds = fc.property(secrets, prose, prose, fc.boolean(), (secret, before, after, plain) => {
        const [text, env = {}] = form(secret);
        for (const place of PLACES) {
          const output = logged(env, (log) => place(log, `${before} ${text} ${after}`), plain);
          assert.ok(output.endsWith('\n') && !output.includes(secret.slice(-12)), output);
          if (!plain) assert.match(JSON.stringify(JSON.parse(output)), /\[hidden\]/);
        }
      });
      fc.assert(holds, { seed: 9, numRuns: 20 });
    }
  });

  it("include a query's parameters and a row's values, whatever they look like", () => {
    const fields = { code: '23505', detail: 'Key (url)=(plum) exists.', where: "$1 = 'plum'", parameters: ['plum'] };
    const err = Object.assign(new Error('duplicate key'), fields);

    const output = logged({}, (log) => log.error({ err, headers: { Authorization: 'plum' }, apiKey: 'plum' }, 'x'));

    assert.doesNotMatch(output, /plum/);
    assert.deepEqual([JSON.parse(output).err.code, JSON.parse(output).err.message], ['23505', 'duplicate key']);
  });

  it('do not take ordinary lines with them', () => {
    const { text } = redactorFor({
      PGPASSWORD: 'longwatch',
      MAX_TOKENS: '10000000',
      SHORT_KEY: 'job',
      HOME: '/home/someone',
    });
    for (const line of [
      'job_0123456789abcdef0123 of longwatch used 10000000 tokens at file:///home/someone/task-of-the-long-afternoon.js:1:2',
      'missing_key: anthropic/any needs ANTHROPIC_API_KEY, which is not set.',
      'Write postgres://user:password@host:5432/database.',
      'Send "Authorization: Bearer <token>"; `longwatch users token <user>` makes one.',
      'http://127.0.0.1:7411 cannot be reached',
    ])
      assert.equal(text(line), line);
  });

  it('are looked for in a megabyte of near misses without hanging', () => {
    const { text } = redactorFor({});
    for (const piece of ['://a:', 'http://', 'token', 'Basic ', '-----BEGIN ', 'sk- ']) {
      const line = piece.repeat(1e6 / piece.length);
      assert.ok(text(`${line} lw_${'a'.repeat(43)}`).endsWith('[hidden]'));
    }
  });
});
