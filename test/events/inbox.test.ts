import assert from 'node:assert/strict';
import { createHmac } from 'node:crypto';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { Webhook } from 'standardwebhooks';
import { assertFails, shell } from '../cli/helpers.js';
import { caller, refusal, served } from '../kernel/http/helpers.js';
import { installation } from '../support/longwatch.js';
import { numbered, passing } from '../passes/helpers.js';

const inboxOf = async (who) => (await who.get('/api/events')).body.items.toReversed();

describe('the ways into the inbox', () => {
  it("adds all of a list or none, once for each of a user's source and id, and keeps any text", async () => {
    const { member, addMember } = await served(await installation());
    const odd = { source: 'mail', type: 'reçu', id: 'm1', payload: { 'k\0': '\ud83d' } };

    const refused = await member.post('/api/events', [odd, { source: 'mail' }]);
    assert.deepEqual([refusal(refused), await inboxOf(member)], [[400, 'invalid_request'], []]);
    assert.match(refused.body.error.message, /^1\.type: /);
    const receipts = await Promise.all(
      [odd, [odd, { ...odd, payload: 'other' }], odd].map((body) => member.post('/api/events', body)),
    );
    assert.equal(new Set(receipts.flatMap(({ body }) => body.ids)).size, 1);
    assert.deepEqual(
      receipts.map(({ body }) => body.accepted).toSorted((a, b) => a - b),
      [0, 0, 1],
    );
    assert.deepEqual((await member.get(`/api/events/${receipts[0].body.ids[0]}`)).body.payload, odd.payload);

    const nameless = { source: 'mail', type: 'x', payload: 1 };
    assert.equal(
      (await member.post('/api/events', [{ ...odd, source: 'other' }, nameless, nameless])).body.accepted,
      3,
    );
    assert.equal((await (await addMember()).post('/api/events', odd)).body.accepted, 1);
    assert.deepEqual(refusal(await member.post('/api/events', Array(10_001).fill(nameless))), [400, 'invalid_request']);
  });

  it("takes GitHub's webhooks, as JSON or as a form, only with the right signature", async () => {
    const { member } = await served(await installation());
    const { path, secret, id } = (await member.post('/api/webhooks', { kind: 'github' })).body;
    const json = '{"action": "opened", "issue": {"title": "a+b é"}}';
    const sign = (body, key = secret) => `sha256=${createHmac('sha256', key).update(body).digest('hex')}`;
    const send = (delivery, body, signature = sign(body)) =>
      caller({ url: member.url }).send('POST', path, {
        body,
        headers: { 'x-github-event': 'issues', 'x-github-delivery': delivery, 'x-hub-signature-256': signature },
      });

    for (const signature of ['', sign(json, 'other'), sign(`${json} `), sign(json).slice(0, -1), 'é'.repeat(71)])
      assert.deepEqual(refusal(await send('forged', json, signature)), [401, 'unauthorized']);
    assert.deepEqual(refusal(await send('broken', '{')), [400, 'invalid_json']);
    const sent = [
      await send('d1', json),
      await send('d1', json),
      await send('d2', new URLSearchParams({ payload: json }).toString()),
    ];

    assert.deepEqual(
      sent.map(({ body }) => body.accepted),
      [1, 0, 1],
    );
    const event = (externalId) => ['github', 'issues.opened', externalId, JSON.stringify(JSON.parse(json))];
    assert.deepEqual(
      (await inboxOf(member)).map(({ source, type, externalId, excerpt }) => [source, type, externalId, excerpt]),
      ['d1', 'd2'].map(event),
    );
    assert.ok(!JSON.stringify((await member.get('/api/webhooks')).body).includes(secret));
    await member.delete(`/api/webhooks/${id}`);
    assert.deepEqual(refusal(await send('d3', json)), [404, 'unknown_webhook']);
  });

  it('takes Standard Webhooks as their own library signs them, unless they are stale or changed', async () => {
    const { member } = await served(await installation());
    const secret = `whsec_${Buffer.alloc(24, 7).toString('base64')}`;
    const { path } = (await member.post('/api/webhooks', { kind: 'standard', source: 'billing', secret })).body;
    const body = '{"type": "invoice.failed", "data": "é"}';
    function send(id, { ageMs = 0, signedId = id } = {}) {
      const at = new Date(Date.now() - ageMs);
      const signature = `v1,b2xk v1a,other ${new Webhook(secret).sign(signedId, at, body)}`;
      const headers = {
        'webhook-id': id,
        'webhook-timestamp': String(Math.floor(at.getTime() / 1000)),
        'webhook-signature': signature,
      };
      return caller({ url: member.url }).send('POST', path, { body, headers });
    }

    for (const wrong of [{ ageMs: 400_000 }, { ageMs: -400_000 }, { signedId: 'other' }])
      assert.deepEqual(refusal(await send('m0', wrong)), [401, 'unauthorized']);
    assert.deepEqual([(await send('m1')).body.accepted, (await send('m1', { ageMs: 60_000 })).body.accepted], [1, 0]);
    assert.deepEqual(
      (await inboxOf(member)).map(({ source, type }) => [source, type]),
      [['billing', 'invoice.failed']],
    );
    assert.deepEqual(
      refusal(await member.post('/api/webhooks', { kind: 'standard', secret: 'not base64, but long' })),
      [400, 'invalid_request'],
    );
  });

  it('adds a file, changes a schedule and runs a pass from the command line (scripted model)', async () => {
    const lw = await passing(['Done.'], { schedule: { every: '1w' }, events: {} });
    await lw.swept();
    const { url, token } = await lw.serve();
    const cli = shell({ LONGWATCH_URL: url, LONGWATCH_TOKEN: token });
    const lines = numbered(2).map((event) => JSON.stringify(event));
    writeFileSync(join(cli.cwd, 'événements.jsonl'), Buffer.from(`\ufeff${lines.join('\r\n\r\n')}\r\n`, 'utf16le'));
    writeFileSync(join(cli.cwd, 'latin.jsonl'), Buffer.from(`${lines[0]}\n{"source": "café"}`, 'latin1'));

    const [idle, set] = await Promise.all([
      cli.run('agents', 'trigger', 'desk'),
      cli.run('agents', 'set', 'desk', '--cron', '0 7 29 2 *'),
      assertFails(cli.run('events', 'add', 'latin.jsonl'), 'unreadable_file', /line 2: .*Save it as UTF-8/),
    ]);
    assert.deepEqual([idle.stdout, await lw.events()], ['Nothing to do.\n', []]);
    assert.match(
      set.stdout,
      /wakes +cron 0 7 29 2 \* in each user's zone \(the config says every 1w\)[^]*next +\d+-02-29 07:00 UTC/,
    );

    assert.equal((await cli.run('events', 'add', 'événements.jsonl')).stdout, 'Added 2 events.\n');
    const { id } = await lw.ended((await cli.json('agents', 'trigger', 'desk')).jobId);
    assert.match((await cli.run('show', id)).stdout, /^events 2, decided 2, notified 0$/m);
    assert.equal((await cli.run('events')).stdout.match(/ test +tick +desk: done$/gm).length, 2);
  });
});
