import assert from 'node:assert/strict';
import { ROUTES } from '../../client/http/routes/index.js';
import { call, desk, installation, spyTool, uniqueName } from '../support/longwatch.js';
import { caller, refusal, served } from './helpers.js';

describe('HTTP access (scripted model)', () => {
  it('refuses every route without a valid token', async () => {
    const { url, token } = await (await installation()).serve();

    for (const { method, path } of ROUTES) {
      for (const authorization of ['', 'Bearer', `Bearer ${token}x`, `Basic ${token}`, token]) {
        const headers = { authorization, accept: 'text/event-stream' };
        const answer = await caller({ url }).send(method, path, { headers });
        assert.deepEqual(refusal(answer), [401, 'unauthorized'], `${method} ${path} with "${authorization}"`);
        assert.equal(answer.headers.get('www-authenticate'), 'Bearer');
      }
    }
  });

  it('stores no token, and nothing that would pass for one', async () => {
    const lw = await installation();
    const { member } = await served(lw);

    const rows = await lw.db`
      select hash, tokens::text || users::text as everything
      from longwatch.tokens join longwatch.users on user_id = users.id where user_id = ${member.id}`;

    assert.equal(rows.length, 1);
    assert.ok(!rows[0].everything.includes(member.token.slice(3)));
    assert.equal((await caller({ url: member.url, token: rows[0].hash }).get('/api/jobs')).status, 401);
    assert.equal((await member.get('/api/jobs')).status, 200);
  });

  it("neither shows a member another's job nor lets them steer it", async () => {
    const lw = await desk([call('pay')], { tools: { pay: spyTool().tool } });
    const { admin, member } = await served(lw);
    const id = await lw.start();
    const [approval] = await lw.parked(id);
    await lw.client.intervene(id, { id: 'hello', kind: 'inject_message', text: 'Hello.' });
    const [{ callId }] = await lw.log(id, 'tool_call');
    const own = `/api/jobs/${(await member.post('/api/jobs', { agent: 'desk', prompt: 'Go.' })).body.id}`;
    const job = `/api/jobs/${id}`;

    const paths = ['', '/log', `/calls/${callId}`, '/interventions/hello'].map((rest) => job + rest);
    for (const path of [...paths, `/api/approvals/${approval.id}`])
      assert.deepEqual([(await admin.get(path)).status, (await member.get(path)).status], [200, 404], path);
    for (const answer of [
      await member.get(`${own}/calls/${callId}`),
      await member.get(`${own}/interventions/hello`),
      await member.send('GET', `${job}/log`, { headers: { accept: 'text/event-stream' } }),
      await member.post(`${job}/retry`),
      await member.post('/api/jobs', { agent: 'desk', from: { job: id, turn: 1 } }),
    ])
      assert.equal(answer.status, 404);
    assert.deepEqual((await member.get(`/api/approvals?job=${id}`)).body.items, []);
    assert.equal((await member.get('/api/jobs')).body.items.length, 1);

    const approve = { kind: 'respond_to_approval', approvalId: approval.id, decision: 'approve' };
    assert.equal((await member.post(`${job}/interventions`, approve)).body.code, 'unknown_job');
    assert.equal((await member.post(`${job}/interventions`, { kind: 'cancel' })).body.code, 'unknown_job');
    assert.notEqual((await member.post(`${own}/interventions`, approve)).body.outcome, 'applied');
    assert.equal((await lw.client.getApproval(approval.id)).status, 'pending');
    assert.equal((await lw.log(id, 'intervention')).length, 1);
  });

  it('lets only admins add users and fire schedules', async () => {
    const { admin, member } = await served(await installation());
    const user = { id: uniqueName('u'), role: 'admin', timeZone: 'Europe/Paris' };

    assert.deepEqual(refusal(await member.post('/api/users', user)), [403, 'forbidden']);
    assert.deepEqual(refusal(await member.post('/api/agents/desk/trigger')), [403, 'forbidden']);
    const { status, body } = await admin.post('/api/users', user);
    assert.deepEqual([status, body], [201, { ...user, token: body.token }]);
    assert.deepEqual(refusal(await admin.post('/api/users', user)), [409, 'already_exists']);
  });
});
