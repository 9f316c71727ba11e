import assert from 'node:assert/strict';
import { LIMITS } from '../../core/kernel/base/limits.js';
import { call, desk, installation, spyTool } from '../support/longwatch.js';
import { caller, collect, idleDesk, refusal, served, session, signIn } from '../kernel/http/helpers.js';

const MINUTE = 60_000;

async function newCode(who) {
  return new URL((await who.post('/api/session/links')).body.url).hash.slice(1);
}

function sessionsOf(lw, user: string) {
  return lw.db`token_id in (select id from longwatch.tokens where user_id = ${user})`;
}

describe('console sessions (scripted model)', () => {
  it('trades a token for a cookie that scripts cannot read, and stores no secret', async () => {
    const lw = await installation();
    const { member } = await served(lw);

    const { body, headers } = await signIn(member.url, { token: member.token });

    assert.deepEqual(body, { id: member.id, role: 'member', timeZone: 'UTC' });
    const [cookie, ...attributes] = headers.get('set-cookie').split('; ');
    assert.deepEqual(attributes.toSorted(), ['HttpOnly', 'Max-Age=1209600', 'Path=/api', 'SameSite=Strict']);
    assert.ok(!cookie.includes(member.token.slice(3)));
    const [[name, secret], code] = [cookie.split('='), await newCode(member)];
    const rows =
      await lw.db`select hash, sessions::text as all from longwatch.sessions where ${sessionsOf(lw, member.id)}`;
    assert.equal(rows.length, 2);
    assert.ok(rows.every(({ all }) => !all.includes(secret) && !all.includes(code)));

    const me = (sent) => caller({ url: member.url }).send('GET', '/api/me', { headers: sent });
    assert.equal((await me({ cookie })).body.id, member.id);
    assert.equal((await me({ cookie, authorization: 'Basic cHJveHk6' })).status, 200, "a proxy's own sign-in");
    assert.equal((await me({ cookie, authorization: 'Bearer lw_wrong' })).status, 401);
    for (const other of [code, member.token, ...rows.map(({ hash }) => hash)])
      assert.equal((await me({ cookie: `${name}=${other}` })).status, 401);
    assert.equal((await me({ authorization: `Bearer ${secret}` })).status, 401);
    assert.equal((await signIn(member.url, { code: secret })).status, 401);
  });

  it('sets no cookie for a wrong or malformed proof', async () => {
    const { url, token } = await (await installation()).serve();

    for (const [proof, expected] of [
      [{ token: `${token}x` }, [401, 'unauthorized']],
      [{ code: token }, [401, 'unauthorized']],
      [{ code: '\0\ud800' }, [401, 'unauthorized']],
      [{ token: '' }, [401, 'unauthorized']],
      [{}, [400, 'invalid_request']],
      [null, [400, 'invalid_request']],
      [{ token: 1 }, [400, 'invalid_request']],
      [{ token, code: 'x' }, [400, 'invalid_request']],
    ]) {
      const answer = await signIn(url, proof);
      assert.deepEqual([refusal(answer), answer.headers.get('set-cookie')], [expected, null]);
      assert.ok(!answer.body.error.message.includes(token));
    }
  });

  it('names its cookie for its port, and makes it Secure behind https', async () => {
    const lw = await installation();
    const publicUrl = 'https://agents.example.test';
    const cookieOf = async ({ url, token }) => (await signIn(url, { token })).headers.get('set-cookie');
    const nameOf = async (server) => (await cookieOf(server)).split('=')[0];
    const replica = await lw.serve({ publicUrl });

    assert.notEqual(await nameOf(await lw.serve()), await nameOf(await lw.serve()));
    assert.equal(await nameOf(replica), await nameOf(await lw.serve({ publicUrl })));
    assert.match(await cookieOf(replica), /^__Host-.*; Path=\/; HttpOnly; Secure; SameSite=Strict$/);
    assert.ok((await caller(replica).post('/api/session/links')).body.url.startsWith(`${publicUrl}/signin#`));
  });

  it('lets in one of twenty who race with a link, as the user who made it', async () => {
    const { member } = await served(await installation());
    const { status, body } = await member.post('/api/session/links');
    const [address, code] = body.url.split('#');
    assert.deepEqual([status, address], [201, `${member.url}/signin`]);
    assert.equal(Math.round((Date.parse(body.expiresAt) - Date.now()) / MINUTE), 10);

    const answers = await Promise.all(Array.from({ length: 20 }, () => signIn(member.url, { code })));

    assert.deepEqual(
      answers.flatMap((answer) => answer.body.id ?? []),
      [member.id],
    );
    assert.equal(answers.filter((answer) => /has been used/.test(answer.body.error?.message)).length, 19);
  });

  it("gives a link's session its full time, and ends both when theirs is up", async () => {
    const lw = await installation();
    const { member } = await served(lw);
    const browser = await session(member.url, { code: await newCode(member) });
    const code = await newCode(browser);
    const pass = (time: string) =>
      lw.db`update longwatch.sessions set expires_at = expires_at - ${time}::interval where ${sessionsOf(lw, member.id)}`;

    await pass('10 minutes');
    assert.deepEqual(refusal(await signIn(member.url, { code })), [401, 'unauthorized']);
    await pass('13 days');
    assert.equal((await browser.get('/api/me')).status, 200);
    await pass('1 day');
    assert.match((await browser.get('/api/me')).body.error.message, /session has ended/);

    await session(member.url, { token: member.token });
    assert.equal(
      (await lw.db`select from longwatch.sessions where kind = 'session' and ${sessionsOf(lw, member.id)}`).length,
      1,
    );
  });

  it('ends the sessions, links and live logs of a token that is revoked, and no others', async () => {
    const { member } = await served(await idleDesk());
    const made = (await member.post('/api/tokens', {})).body;
    const laptop = await session(member.url, { token: made.token });
    const phone = await session(member.url, { code: await newCode(laptop) });
    const other = await session(member.url, { token: member.token });
    const code = await newCode(phone);
    const live = await phone.follow((await phone.post('/api/jobs', { agent: 'desk', prompt: 'Go.' })).body.id);

    await member.delete(`/api/tokens/${made.id}`);

    const statuses = await Promise.all([laptop, phone, other].map(async (who) => (await who.get('/api/me')).status));
    assert.deepEqual(statuses, [401, 401, 200]);
    assert.equal((await signIn(member.url, { code })).status, 401);
    assert.equal((await collect(live)).length, 1);
  });

  it('ends a session and its live log at sign-out, or when its browser signs in again', async () => {
    const { member } = await served(await idleDesk());
    const proof = { token: member.token };
    const [leaving, returning] = [await session(member.url, proof), await session(member.url, proof)];
    const live = await leaving.follow((await leaving.post('/api/jobs', { agent: 'desk', prompt: 'Go.' })).body.id);

    assert.match((await leaving.delete('/api/session')).headers.get('set-cookie'), /^longwatch_\w+=; Max-Age=0/);

    assert.deepEqual(refusal(await leaving.get('/api/me')), [401, 'unauthorized']);
    assert.equal((await collect(live)).length, 1);
    assert.deepEqual((await leaving.delete('/api/session')).body, { signedOut: true });
    assert.equal((await returning.post('/api/session', { token: 'wrong' })).status, 401);
    assert.equal((await returning.get('/api/me')).status, 200);
    await returning.post('/api/session', proof);
    assert.equal((await returning.get('/api/me')).status, 401);
  });

  it("keeps a user's newest sessions and links, over all their tokens", async () => {
    const lw = await installation();
    const { member, admin } = await served(lw);
    const bystander = await session(admin.url, { token: admin.token });
    const [oldest, code] = [await session(member.url, { token: member.token }), await newCode(member)];
    const second = caller({ url: member.url, token: (await member.post('/api/tokens', {})).body.token });

    const many = (length: number, make) => Promise.all(Array.from({ length }, make));
    await many(LIMITS.sessionsPerUser, () => session(member.url, { token: second.token }));
    await many(LIMITS.signInLinksPerUser, () => newCode(second));

    const counts = await lw.db`
      select count(*)::int from longwatch.sessions where ${sessionsOf(lw, member.id)} group by kind order by kind`;
    assert.deepEqual(
      counts.map(({ count }) => count),
      [LIMITS.signInLinksPerUser, LIMITS.sessionsPerUser],
    );
    assert.equal((await oldest.get('/api/me')).status, 401);
    assert.equal((await signIn(member.url, { code })).status, 401);
    assert.equal((await bystander.get('/api/me')).status, 200);
  });

  it('audits an approval by cookie as made in the console', async () => {
    const pay = spyTool();
    const lw = await desk([call('pay'), 'Paid.'], { tools: { pay: pay.tool } });
    const { url, token } = await lw.serve();
    const id = await lw.start();
    const [approval] = await lw.parked(id);

    const answer = { kind: 'respond_to_approval', approvalId: approval.id, decision: 'approve' };
    await (await session(url, { token })).post(`/api/jobs/${id}/interventions`, answer);

    await lw.ended(id);
    const [{ via, issuedBy }] = await lw.log(id, 'intervention');
    assert.deepEqual([via, issuedBy, pay.runs.length], ['console', 'admin', 1]);
  });
});
