import assert from 'node:assert/strict';
import { createHmac, randomUUID } from 'node:crypto';
import { Api } from '../../../cli/kernel/base/api.js';
import { afterTest } from '../../support/cleanup.js';
import { call, desk, installation, spyTool, uniqueName } from '../../support/longwatch.js';
import { until } from '../../support/until.js';
import { get } from '../../operations/helpers.js';

/** Sends in bursts until one is refused, and gives all the answers. */
async function exhaust(send: () => ReturnType<typeof get>) {
  const answers = [];
  await until(async () => {
    answers.push(...(await Promise.all(Array.from({ length: 15 }, send))));
    return answers.some(({ status }) => status === 429);
  });
  const refused = answers.find(({ status }) => status === 429);
  assert.deepEqual([refused.code, refused.headers.get('retry-after')], ['rate_limited', '1']);
  return answers;
}

describe('rate limits in the API (scripted model)', () => {
  async function limited() {
    const lw = await installation();
    return { lw, ...(await lw.serve({ rateLimit: 1 })), member: await lw.client.createUser({ id: uniqueName('u') }) };
  }

  it('hold one user back and no other, and the command line waits and goes on', async () => {
    const { url, token, member } = await limited();

    const answers = await exhaust(() => get(`${url}/api/me`, member.token));

    assert.ok(answers.filter(({ status }) => status === 200).length >= 10);
    assert.equal((await get(`${url}/api/me`, token)).status, 200);
    Object.assign(process.env, { LONGWATCH_URL: url, LONGWATCH_TOKEN: member.token });
    afterTest(() => (delete process.env.LONGWATCH_URL, delete process.env.LONGWATCH_TOKEN));
    const api = new Api({});
    for (let n = 0; n < 3; n++) assert.equal((await api.get('/me')).id, member.id);
  });

  it('refuse an address that keeps failing, and still take a valid token or sign-in from it', async () => {
    const { url, member } = await limited();
    const signIn = (token: string) =>
      get(`${url}/api/session`, undefined, {
        method: 'POST',
        headers: { origin: url },
        body: JSON.stringify({ token }),
      });

    await exhaust(() => get(`${url}/api/me`, 'lw_wrong'));
    await exhaust(() => signIn('lw_wrong'));

    assert.equal((await get(`${url}/api/me`)).status, 401);
    assert.equal((await get(`${url}/api/me`, member.token)).status, 200);
    assert.equal((await signIn(member.token)).status, 200);
    await exhaust(() => signIn(member.token));
  });

  it('charge a webhook only for what is signed, and store nothing that was refused', async () => {
    const { lw, url, member } = await limited();
    const create = () => get(`${url}/api/webhooks`, member.token, { method: 'POST', body: '{"kind":"github"}' });
    const [hook, other] = [JSON.parse((await create()).text), JSON.parse((await create()).text)];
    const deliver = ({ id, secret }) => {
      const signature = `sha256=${createHmac('sha256', secret).update('{}').digest('hex')}`;
      const headers = { 'x-hub-signature-256': signature, 'x-github-delivery': randomUUID(), 'x-github-event': 'push' };
      return get(`${url}/hooks/${id}`, undefined, { method: 'POST', headers, body: '{}' });
    };

    await exhaust(() => deliver({ ...hook, secret: 'wrong' }));
    const taken = (await exhaust(() => deliver(hook))).filter(({ status }) => status === 200).length;

    assert.ok(taken >= 10);
    assert.equal((await lw.db`select from longwatch.events where user_id = ${member.id}`).length, taken);
    assert.equal((await deliver(other)).status, 200);
  });

  it("cap a user's live logs, and free a place when one closes", async () => {
    const lw = await desk([call('pay'), 'Done.'], { tools: { pay: spyTool().tool } });
    const { url, token } = await lw.serve({ rateLimit: 1000 });
    const job = await lw.start();
    const headers = { authorization: `Bearer ${token}`, accept: 'text/event-stream' };
    const open = (id = job) => fetch(`${url}/api/jobs/${id}/log`, { headers });
    assert.equal((await open('nothing')).status, 404);

    const logs = await Promise.all(Array.from({ length: 100 }, () => open()));

    assert.deepEqual(new Set(logs.map(({ status }) => status)), new Set([200]));
    assert.equal((await open()).status, 429);
    await logs[0].body.cancel();
    await until(async () => (await open()).status === 200);
  });
});
