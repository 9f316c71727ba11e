import assert from 'node:assert/strict';
import { createHmac } from 'node:crypto';
import { once } from 'node:events';
import { request } from 'node:http';
import { Webhook } from 'standardwebhooks';
import { createApp } from '../../client/app.js';
import { listen } from '../../client/kernel/http/server.js';
import { recordRefusal } from '../../store/events/webhook-refusals.js';
import { shell } from '../cli/helpers.js';
import { nested } from '../support/properties.js';
import { caller, refusal, served } from '../kernel/http/helpers.js';
import { outbox } from '../notifications/helpers.js';
import { receiver } from '../notifications/receivers.js';
import { afterTest } from '../support/cleanup.js';
import { installation } from '../support/longwatch.js';
import { tcpProxy } from '../support/proxy.js';
import { logger } from '../support/servers.js';
import { until } from '../support/until.js';
import { connect } from '../../client/index.js';

const payloadOf = (mebibytes: number) => JSON.stringify({ text: 'x'.repeat(mebibytes * 1024 * 1024) });

async function githubWebhook(given?) {
  const lw = given ?? (await installation());
  const { member, addMember } = await served(lw);
  const hook = (await member.post('/api/webhooks', { kind: 'github' })).body;
  function send(delivery: string, body = '{}', { secret = hook.secret, url = member.url, path = hook.path } = {}) {
    const signature = `sha256=${createHmac('sha256', secret).update(body).digest('hex')}`;
    const headers = { 'x-github-event': 'push', 'x-github-delivery': delivery, 'x-hub-signature-256': signature };
    return caller({ url }).send('POST', path, { body, headers });
  }
  const refusals = async () => (await member.get('/api/webhooks')).body.items[0].refusals;
  return {
    lw,
    member,
    addMember,
    hook,
    send,
    refusals,
    /** Oldest first. */
    traces: async () => (await refusals()).toReversed().map((each) => [each.deliveryId, each.code, each.verified]),
    notifications: async () => (await member.get('/api/notifications')).body.items,
  };
}

describe('a refused webhook delivery', () => {
  it('that is too large is shown to its owner alone, with one notification and how to get it again', async () => {
    const { member, addMember, send, traces, refusals, notifications } = await githubWebhook();

    assert.deepEqual(refusal(await send('big', payloadOf(2))), [400, 'invalid_request']);
    assert.deepEqual(refusal(await send('huge', payloadOf(5))), [413, 'too_large']);

    assert.deepEqual(await traces(), [
      ['big', 'too_large', true],
      ['huge', 'too_large', true],
    ]);
    for (const { message, remedy } of await refusals()) assert.match(message + remedy, /1 MiB.*longwatch events add/);
    const [notification, ...more] = await notifications();
    assert.deepEqual([notification.kind, more], ['system', []]);
    assert.match(notification.body, /delivery big .*1 MiB[^]*Recent deliveries/);
    assert.deepEqual((await (await addMember()).get('/api/notifications')).body.items, []);
    const { stdout } = await shell({ LONGWATCH_URL: member.url, LONGWATCH_TOKEN: member.token }).run('webhooks');
    assert.match(stdout, /refused 2 deliveries:\n +too_large: [^]*longwatch events add.*\n.* huge\n.* big\n/);
  });

  it('leaves a trace whatever the cause', async () => {
    const { member, hook, send, traces } = await githubWebhook();

    await send('broken', '{\0');
    await send('deep', JSON.stringify(nested(100)));
    await send('secret', '{}', { secret: 'another' });
    await send('slash', '{}', { path: `${hook.path}/` });
    await send('endless', payloadOf(26));
    const headers = { host: 'tunnel.example', 'x-github-delivery': 'host' };
    (await once(request(member.url + hook.path, { method: 'POST', headers }).end('{}'), 'response'))[0].resume();
    await caller({ url: member.url }).get(hook.path);

    assert.deepEqual(await traces(), [
      ['broken', 'invalid_json', true],
      ['deep', 'too_deep', true],
      ['secret', 'unauthorized', false],
      ['slash', 'not_found', false],
      ['endless', 'too_large', false],
      ['host', 'foreign_host', false],
    ]);
  });

  it('leaves a trace when it is over the rate limit', async () => {
    const { lw, send, traces } = await githubWebhook();
    const { url } = await lw.serve({ rateLimit: 1 });

    let sent = 0;
    await until(async () => (await send(`d${++sent}`, '{}', { url })).status === 429);

    assert.deepEqual(await traces(), [[`d${sent}`, 'rate_limited', true]]);
  });

  it('leaves one trace for the stale retries of a Standard Webhook', async () => {
    const { member, traces } = await githubWebhook();
    const { path, secret } = (await member.post('/api/webhooks', { kind: 'standard' })).body;

    for (const seconds of [1_000_000_000, 1_000_000_060]) {
      const signature = new Webhook(secret).sign('msg_1', new Date(seconds * 1000), '{}');
      const headers = { 'svix-id': 'msg_1', 'svix-timestamp': String(seconds), 'svix-signature': signature };
      await caller({ url: member.url }).send('POST', path, { body: '{}', headers });
    }

    assert.deepEqual(await traces(), [['msg_1', 'unauthorized', true]]);
  });

  it('leaves a trace once Postgres is back, if that was the cause', async () => {
    const { lw, send, traces } = await githubWebhook();
    const direct = new URL(lw.env.DATABASE_URL);
    const proxy = await tcpProxy(direct.host);
    const backend = await connect({
      env: lw.env,
      databaseUrl: Object.assign(direct, { host: proxy.address }).href,
    });
    const http = await listen('127.0.0.1', 0);
    afterTest(() => http.close().then(() => backend.close()));
    http.serve(createApp(backend, logger));

    proxy.cut();
    assert.deepEqual(refusal(await send('lost', '{}', { url: http.url })), [503, 'database_unreachable']);
    const refusedSoFar = proxy.refused();
    await until(() => proxy.refused() > refusedSoFar);
    proxy.restore();

    await until(async () => (await traces()).length > 0);
    assert.deepEqual(await traces(), [['lost', 'database_unreachable', false]]);
  });

  it('is no longer listed once it arrives, through the webhook or by hand', async () => {
    const { member, send, traces } = await githubWebhook();
    await send('again', '{}', { secret: 'another' });
    await send('by-hand', '{');
    await send('missing', '{');

    await send('again');
    await member.post('/api/events', { source: 'github', type: 'push', id: 'by-hand' });
    await send('again', '{}', { secret: 'another' });

    assert.deepEqual(await traces(), [['missing', 'invalid_json', true]]);
  });

  it('is announced as resolved once nothing of its sort is missing', async () => {
    const { send, notifications } = await githubWebhook();
    await send('a', '{');
    await send('b', '{}', { secret: 'another' });

    await send('a');

    assert.deepEqual(
      (await notifications()).map(({ resolution }) => resolution !== null),
      [false, true],
    );
  });

  it('is announced within the hour if those announced before have arrived', async () => {
    const { send, notifications } = await githubWebhook();
    await send('a', '{');
    await send('a');

    await send('b', '{');
    await send('c', '{');

    assert.deepEqual(
      (await notifications()).map(({ body, resolution }) => [/delivery (\w) was/.exec(body)[1], resolution !== null]),
      [
        ['b', false],
        ['a', true],
      ],
    );
  });

  it('leaves a trace while the owner is disabled', async () => {
    const { lw, member, send } = await githubWebhook();

    await lw.client.updateUser(member.id, { disabled: true });
    assert.deepEqual(refusal(await send('d1')), [403, 'forbidden']);
    await lw.client.updateUser(member.id, { disabled: false });

    const client = lw.client.as(member.id);
    const [{ deliveries, refusals }] = (await client.listWebhooks()).items;
    assert.deepEqual([deliveries[0].reason, refusals.length], ["The webhook's owner was disabled.", 1]);
    assert.deepEqual((await client.listEvents()).items, []);
  });

  it("from a stranger floods neither the owner nor the database, and hides none of the sender's", async () => {
    const { lw, hook, send, traces, notifications } = await githubWebhook();
    const lastSeq = async () => Number((await lw.db`select max(seq) from longwatch.webhook_refusals`)[0].max);
    await send('before', '{');
    const [seqBefore, began] = [await lastSeq(), Date.now()];

    await Promise.all(
      Array.from({ length: 150 }, (_, n) => send(`visit-evil.example-${n}`, '{}', { secret: 'guess' })),
    );
    const written = (await lastSeq()) - seqBefore;
    await send('after', '{');

    assert.ok(written <= 11 + (Date.now() - began) / 1000, `${written} were written`);
    const kept = await traces();
    assert.deepEqual([kept.length, kept[0][0], kept.at(-1)[0]], [12, 'before', 'after']);
    assert.equal((await lw.db`select from longwatch.webhook_refusals where webhook_id = ${hook.id}`).length, 12);
    assert.equal((await notifications()).length, 2);
    assert.doesNotMatch(JSON.stringify(await notifications()), /evil/);
  });

  it("is one of the newest 50, and is announced on the owner's channels again after an hour", async () => {
    const channel = await receiver();
    const lw = await outbox({ allowedHosts: [channel.url] });
    const { member, hook, traces } = await githubWebhook(lw);
    await member.post('/api/channels', { type: 'webhook', url: channel.url });
    afterTest(() => lw.db`delete from longwatch.channels where user_id = ${member.id}`);
    const refuse = (deliveryId: string) =>
      lw.db.begin((sql) =>
        recordRefusal(sql, { webhookId: hook.id, verified: true, deliveryId, code: 'x', message: 'x', at: new Date() }),
      );

    for (let n = 1; n <= 51; n++) await refuse(`d${n}`);
    await lw.db`update longwatch.webhooks set verified_refusal_notified_at = now() - interval '1 hour' where id = ${hook.id}`;
    await refuse('d52');

    const kept = await traces();
    assert.deepEqual([kept.length, kept[0][0]], [50, 'd3']);
    await until(() => channel.requests.length >= 2);
    assert.deepEqual(
      channel.requests.map(({ body }) => /delivery (d\d+)/.exec(body.data.body)[1]),
      ['d1', 'd52'],
    );
  });
});

describe('a webhook', () => {
  it('lists its last deliveries, with their events or why they made none', async () => {
    const { member, send } = await githubWebhook();
    await send('late', '{}', { secret: 'another' });
    const [id] = (await send('late')).body.ids;
    await send('late');
    await send('broken', '{');

    const [{ deliveries }] = (await member.get('/api/webhooks')).body.items;

    assert.deepEqual(
      deliveries.map(({ outcome, event, reason, remedy }) => [outcome, event?.id, reason, remedy !== null]),
      [
        ['refused', undefined, 'Its content was not valid JSON.', true],
        ['duplicate', id, 'It had arrived before, so nothing was added.', false],
        ['accepted', id, null, false],
        ['refused', id, "It was not signed with this webhook's secret.", false],
      ],
    );
  });

  it("keeps 20 of its sender's deliveries, whatever a stranger sends", async () => {
    const { lw, hook, send } = await githubWebhook();

    for (let n = 0; n < 22; n++) await send(`d${n}`);
    for (let n = 0; n < 7; n++) await send(`x${n}`, '{}', { secret: 'guess' });

    const kept =
      await lw.db`select delivery_id from longwatch.webhook_deliveries where webhook_id = ${hook.id} order by seq`;
    assert.deepEqual([kept.length, kept[0].deliveryId, kept[20].deliveryId], [25, 'd2', 'x2']);
  });

  it('has the public URL in the API and the CLI', async () => {
    const { lw, member, hook } = await githubWebhook();
    const { url } = await lw.serve({ publicUrl: 'https://agents.example.test/lw' });
    const cli = shell({ LONGWATCH_URL: url, LONGWATCH_TOKEN: member.token });

    const [listed] = (await caller({ url, token: member.token }).get('/api/webhooks')).body.items;

    assert.deepEqual([hook.url, listed.url], [null, `https://agents.example.test/lw${hook.path}`]);
    assert.ok((await cli.run('webhooks')).stdout.includes(listed.url));
    assert.match(
      (await cli.run('webhooks', 'add', 'github')).stdout,
      /URL +https:\/\/agents.example.test\/lw\/hooks\//,
    );
  });
});
