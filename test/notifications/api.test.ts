import assert from 'node:assert/strict';
import { formatChannels } from '../../cli/notifications/channels.js';
import { openApiDocument } from '../../client/kernel/http/openapi.js';
import { ROUTES } from '../../client/routes.js';
import { shell } from '../cli/helpers.js';
import { caller, refusal } from '../kernel/http/helpers.js';
import { counts, hasFailed, isIdle, outbox } from './helpers.js';
import { receiver } from './receivers.js';

async function served() {
  const server = await receiver();
  const lw = await outbox({ allowedHosts: [server.url] });
  const { url, token } = await lw.serve();
  const ann = await lw.person();
  return { server, lw, ann, api: caller({ url, token: ann.token }), admin: caller({ url, token }) };
}

describe('notifications and channels over HTTP', () => {
  it('pages the inbox, and filters by what is unread', async () => {
    const { ann, api } = await served();
    await ann.notify('1', '2', '3');
    const titles = async (query) => (await api.get(`/api/notifications?${query}`)).body.items.map(({ title }) => title);

    const { items, next } = (await api.get('/api/notifications?limit=2')).body;
    assert.deepEqual(await titles(`cursor=${next}`), ['1']);
    assert.deepEqual((await api.post(`/api/notifications/${items[1].id}/read`)).body, { marked: 1 });
    assert.deepEqual(await titles('unread=true'), ['3', '1']);
    assert.deepEqual((await api.post('/api/notifications/read')).body, { marked: 2 });
    assert.deepEqual([await titles('unread=true'), await titles('unread=false')], [[], ['3', '2', '1']]);
  });

  it("shows nobody else a user's notifications or channels, and an admin only their counters", async () => {
    const { server, lw, ann, api, admin } = await served();
    const other = caller({ url: api.url, token: (await lw.person()).token });
    const { id } = await ann.webhook(server.url, { label: 'private' });
    await ann.notify('private');
    await ann.when(id, isIdle);
    const [notification, channel] = [`/api/notifications/${(await ann.inbox())[0].id}`, `/api/channels/${id}`];

    for (const who of [other, admin]) {
      for (const answer of [who.get(notification), who.post(`${notification}/read`)])
        assert.deepEqual(refusal(await answer), [404, 'unknown_notification']);
      for (const answer of [who.patch(channel, {}), who.post(`${channel}/test`), who.delete(channel)])
        assert.deepEqual(refusal(await answer), [404, 'unknown_channel']);
      await who.post('/api/notifications/read');
      for (const path of ['notifications', 'channels', 'notifications/counters'])
        assert.doesNotMatch(JSON.stringify((await who.get(`/api/${path}`)).body), /private/);
    }
    const counters = `/api/notifications/counters?user=${ann.id}`;
    assert.deepEqual(refusal(await other.get(counters)), [403, 'forbidden']);
    assert.equal((await other.get('/api/notifications/counters')).body.items.length, 1);
    const [{ unread, deliveries }] = (await admin.get(counters)).body.items;
    assert.deepEqual([unread, deliveries], [1, counts({ delivered: 1, attempts: 1 })]);
  });

  it('refuses a channel that is not allowed or not well formed, and never repeats its URL', async () => {
    const { server, api } = await served();
    const unlisted = await receiver();

    for (const [body, code, message] of [
      [{ type: 'slack', url: `${unlisted.url}/private` }, 'host_not_allowed', /notifications.allowedHosts/],
      [{ type: 'webhook', url: server.url.replace('//', '//me:private@') }, 'invalid_request', /no user/],
      [{ type: 'ntfy', url: `${server.url}/private/` }, 'invalid_request', /topic/],
      [{ type: 'ntfy', url: `${server.url}/t`, token: 'private\r\nX: y' }, 'invalid_request', /token/],
      [{ type: 'slack', url: server.url, kinds: ['all'] }, 'invalid_request', /kinds/],
      [{ type: 'email', address: 'ann@example.test' }, 'invalid_request', /email is not set up/],
      [{ type: 'sms' }, 'invalid_request', /webhook, slack, ntfy or email/],
    ]) {
      const { error } = (await api.post('/api/channels', body)).body;
      assert.equal(error.code, code);
      assert.match(error.message, message);
      assert.doesNotMatch(error.message, /private/);
    }
    assert.deepEqual((await api.get('/api/channels')).body.items, []);
  });

  it('answers an odd id with a code', async () => {
    const { api } = await served();

    for (const odd of ['%00', '%ED%A0%BD', 'chan_%0A', 'x'.repeat(999)]) {
      assert.deepEqual(refusal(await api.post(`/api/notifications/${odd}/read`)), [404, 'unknown_notification']);
      assert.deepEqual(refusal(await api.delete(`/api/channels/${odd}`)), [404, 'unknown_channel']);
      assert.deepEqual(refusal(await api.get(`/api/notifications?unread=${odd}`)), [400, 'invalid_request']);
    }
  });

  it('describes its routes in the OpenAPI document', () => {
    const { requestBody } = openApiDocument(ROUTES).paths['/api/channels'].post;
    assert.equal(requestBody.content['application/json'].schema.oneOf.length, 4);
  });

  it('shows a secret once, and sends a channel only the kinds that it takes', async () => {
    const { server, ann, api } = await served();
    const body = { type: 'webhook', url: `${server.url}/private`, kinds: ['approval'], label: 'pager' };
    const { secret, ...made } = (await api.post('/api/channels', body)).body;
    assert.match(secret, /^whsec_/);
    assert.deepEqual([(await api.get('/api/channels')).body.items, made.destination], [[made], server.url]);

    await ann.notify('unwanted');
    assert.equal((await api.patch(`/api/channels/${made.id}`, { kinds: ['agent'] })).body.label, 'pager');
    assert.deepEqual((await api.patch(`/api/channels/${made.id}`, { label: null })).body.kinds, ['agent']);
    await ann.notify('wanted');
    await ann.when(made.id, isIdle);

    assert.deepEqual(server.titles(), ['wanted']);
  });

  it('tests a resting channel at once, and its queue follows', async () => {
    const { server, ann, api } = await served();
    const { id } = await ann.webhook(server.url);
    server.answer = (_, response) => (response.setHeader('retry-after', '3600'), 503);
    await ann.notify('1', '2');
    assert.match(formatChannels([await ann.when(id, hasFailed(1))]), /failed: the server answered 503/);
    server.answer = () => 200;

    assert.equal((await api.post(`/api/channels/${id}/test`)).status, 202);
    await ann.when(id, isIdle);

    assert.deepEqual(server.titles(), ['1', 'A test from Longwatch', '1', '2']);
  });

  it('holds a user to 10 channels and 30 tests an hour, also when asked for all at once', async () => {
    const { server, lw, ann } = await served();
    await lw.first.close();
    const refusals = async (length, ask) =>
      (await Promise.allSettled(Array.from({ length }, ask))).flatMap(({ reason }) => reason?.code ?? []);

    assert.deepEqual(await refusals(11, () => ann.webhook(server.url)), ['limit_reached']);
    const [{ id }] = (await ann.client.listChannels()).items;
    assert.deepEqual(await refusals(31, () => ann.client.testChannel(id)), ['limit_reached']);
  });
});

describe('notifications and channels in the CLI', () => {
  it('adds a channel, says why its test failed, and shows the inbox as inert text', async () => {
    const { server, ann, api } = await served();
    const { run } = shell({ LONGWATCH_URL: api.url, LONGWATCH_TOKEN: ann.token });
    await ann.notify({ title: 'Red \x1b[31m', body: 'One\nntf_forged' });
    server.answer = () => 503;

    const added = await run('channels', 'add', 'webhook', server.url, '--kinds', 'approval,system');
    assert.match(added.stdout, /shown this once:\nwhsec_/);
    const [{ id, kinds }] = (await ann.client.listChannels()).items;
    assert.deepEqual(kinds, ['approval', 'system']);
    const tested = await run('channels', 'test', id);
    assert.deepEqual([tested.code, tested.stderr], [1, 'The test was not delivered: the server answered 503.\n']);

    const { stdout } = await run('notifications', '--unread');
    assert.ok(stdout.includes('from desk  unread\n    Red \\u001b[31m\n    One\n    ntf_forged'), stdout);
    assert.ok(stdout.includes(`webhook ${id}: failed (the server answered 503)`), stdout);
    assert.equal((await run('notifications', 'read', '--all')).stdout, 'Marked 2 as read.\n');
  });
});
