import assert from 'node:assert/strict';
import { ROUTES } from '../../../client/routes.js';
import { desk } from '../../support/longwatch.js';
import { idleDesk, refusal, served } from './helpers.js';

const MIB = 1024 * 1024;
const nested = (depth) => '['.repeat(depth) + ']'.repeat(depth);
const chunked = (text) => new Blob([text]).stream();

describe('bad HTTP input (scripted model)', () => {
  it('refuses each bad body with its own code, and starts nothing', async () => {
    const { member } = await served(await idleDesk());
    const big = JSON.stringify({ agent: 'desk', prompt: 'x'.repeat(4 * MIB) });
    const cases = [
      ['{"agent":"dusk"}', 404, 'unknown_agent', /dusk.*Choose from .*desk/],
      ['{"agent":"desk",}', 400, 'invalid_json', /not valid JSON/],
      ['', 400, 'invalid_json', /not valid JSON/],
      [Buffer.from('{"agent":"desk","prompt":"café"}', 'latin1'), 400, 'invalid_json', /UTF-8/],
      ['null', 400, 'invalid_request', /must be an object/],
      ['{"agent":"desk","promt":"Go."}', 400, 'invalid_request', /promt/],
      ['{"agent":"desk","requestId":"a\\u0000"}', 400, 'invalid_request', /requestId/],
      [nested(64), 400, 'invalid_request', /must be an object/],
      [nested(65), 400, 'too_deep', /64 levels/],
      [nested(1_000_000), 400, 'too_deep', /64 levels/],
      ['['.repeat(1_000_000), 400, 'invalid_json', /not valid JSON/],
      [big, 413, 'too_large', /4 MiB/],
      [chunked(big), 413, 'too_large', /4 MiB/],
    ];

    for (const [body, status, code, message] of cases) {
      const answer = await member.send('POST', '/api/jobs', { body });
      assert.deepEqual(refusal(answer), [status, code]);
      assert.match(answer.body.error.message, message);
    }
    assert.deepEqual((await member.get('/api/jobs')).body.items, []);
  });

  it('reads a body with a byte-order mark, in chunks, or of exactly 4 MiB', async () => {
    const { member } = await served(await idleDesk());
    const text = '{"agent":"desk","prompt":"café","requestId":"same"}';
    const full = text.padEnd(4 * MIB - 1);

    // Had any been read as other text, its requestId would conflict.
    for (const body of [text, `\ufeff${text}`, Buffer.from(`\ufeff${text}`, 'utf16le'), full, chunked(full)])
      assert.equal((await member.send('POST', '/api/jobs', { body })).status, 201);
  });

  it('gives a coded answer to odd ids, queries and numbers on every route', async () => {
    const lw = await desk(['Done.']);
    const { admin } = await served(lw);
    const { id } = await lw.ended(await lw.start());
    const odd = ['%00', '%', '%zz', '%ff', '%ED%A0%BD', '%2F', '%0A', '-1', '1e99', '9'.repeat(15), 'x'.repeat(999)];
    const faults = [];
    async function check(method, path, init?) {
      const response = await admin.raw(method, path, init);
      const text = await response.text();
      if (!response.ok && (response.status >= 500 || !JSON.parse(text).error.code)) faults.push(`${method} ${path}`);
    }

    for (const { method, path, query, body } of ROUTES) {
      const init = body && { body: '{"kind":"cancel"}' };
      const fill = (value) => path.replace(/:\w+$/, value).replace(':id', id);
      const paths = odd.flatMap((value) => [
        path.replace(/:\w+/g, value),
        fill(value),
        ...Object.keys(query?.shape ?? {}).map((name) => `${fill(id)}?${name}=${value}`),
      ]);
      await Promise.all([...new Set(paths)].map((odd) => check(method, odd, init)));
    }
    for (const value of odd)
      await check('GET', `/api/jobs/${id}/log`, { headers: { accept: 'text/event-stream', 'last-event-id': value } });
    await check('POST', '/api/jobs', { body: JSON.stringify({ agent: 'desk', from: { job: id, turn: 2 ** 50 } }) });

    assert.deepEqual(faults, []);
    assert.deepEqual(refusal(await admin.get('/api/jobs/%00')), [404, 'unknown_job']);
    assert.deepEqual(refusal(await admin.get('/api/jobs?limit=201')), [400, 'invalid_request']);
    assert.deepEqual(refusal(await admin.get('/api/nothing')), [404, 'not_found']);
  });
});
