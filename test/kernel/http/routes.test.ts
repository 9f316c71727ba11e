import assert from 'node:assert/strict';
import { z } from 'zod';
import { createApp } from '../../../client/app.js';
import { call, desk, installation, spyTool, uniqueName } from '../../support/longwatch.js';
import { logger } from '../../support/servers.js';
import { until } from '../../support/until.js';
import { scriptedModel } from '../../../testing/index.js';
import { caller, idleDesk, refusal, served } from './helpers.js';

describe('HTTP routes (scripted model)', () => {
  it('takes a job from its start, through an edited approval, to its end', async () => {
    const pay = spyTool({
      input: z.object({ amount: z.number() }),
      approval: { editable: ['amount'] },
      run: () => 'paid',
    });
    const lw = await desk([call('pay', { amount: 5 }), 'Done.'], { tools: { pay: pay.tool } });
    const { member } = await served(lw);

    const started = await member.post('/api/jobs', { agent: 'desk', prompt: 'Pay.' });
    const job = `/api/jobs/${started.body.id}`;
    assert.deepEqual([started.status, started.body.user], [201, member.id]);
    const approval = await until(async () => (await member.get('/api/approvals?status=pending')).body.items[0]);
    assert.deepEqual((await member.get(`/api/approvals/${approval.id}`)).body, approval);

    const answer = { kind: 'respond_to_approval', approvalId: approval.id, decision: 'approve', issuedBy: 'admin' };
    const refused = await member.post(`${job}/interventions`, { ...answer, argsHash: 'v1:other' });
    assert.deepEqual([refused.status, refused.body.outcome], [200, 'rejected']);
    const taken = await member.post(`${job}/interventions`, {
      ...answer,
      id: 'a/b c',
      args: { amount: 3 },
    });
    assert.deepEqual([taken.status, taken.body], [200, { id: 'a/b c', outcome: 'applied' }]);
    assert.deepEqual((await member.get(`${job}/interventions/a%2Fb%20c`)).body, taken.body);

    await until(async () => (await member.get(job)).body.output === 'Done.');
    const log = (await member.get(`${job}/log`)).body.items;
    const { issuedBy, via } = log.find(({ id }) => id === 'a/b c');
    assert.deepEqual([issuedBy, via], [member.id, 'http']);
    const { callId } = log.find(({ type }) => type === 'tool_call');
    assert.equal((await member.get(`${job}/calls/${callId}`)).body.output, 'paid');
    assert.deepEqual(pay.args(), [{ amount: 3 }]);
    assert.deepEqual(refusal(await member.post(`${job}/retry`)), [409, 'not_retryable']);
  });

  it('retries a failed job, and carries a finished one on', async () => {
    const lw = await desk(() => (lw.requests.length === 1 ? Promise.reject(new Error('down')) : 'Up.'), {
      modelRetries: { max: 0 },
    });
    const { admin } = await served(lw);
    const { id } = await lw.ended(await lw.start('First.'));

    assert.equal((await admin.post(`/api/jobs/${id}/retry`)).status, 200);
    assert.equal((await lw.ended(id)).output, 'Up.');
    await lw.ended((await admin.post('/api/jobs', { agent: 'desk', prompt: 'Second.', from: { job: id } })).body.id);

    assert.deepEqual(
      lw.requests.at(-1).messages.map(({ text }) => text),
      ['First.', 'Up.', 'Second.'],
    );
  });

  it('lists agents, and fires a schedule on request', async () => {
    const lw = await installation();
    const [nightly, model] = [uniqueName('nightly'), scriptedModel(['Done.'])];
    let looks = 0;
    const scheduled = { model, instructions: 'Help.', schedule: { cron: '0 0 29 2 *' }, hasWork: () => ++looks < 0 };
    await lw.work({ agents: { [nightly]: scheduled, desk: { model, instructions: 'Help.' } } });
    const { admin } = await served(lw);

    const { items } = (await admin.get('/api/agents')).body;
    assert.deepEqual(items.find(({ id }) => id === nightly).schedule, { cron: '0 0 29 2 *' });
    const { status, body } = await admin.post(`/api/agents/${nightly}/trigger`, { user: 'admin' });
    assert.deepEqual([status, body.outcome, looks > 0], [200, 'nothing_to_do', true]);
    assert.deepEqual(refusal(await admin.post('/api/agents/desk/trigger')), [409, 'not_scheduled']);
  });

  it("gives one user's requestId one job, however the requests arrive", async () => {
    const { member, addMember } = await served(await idleDesk());
    const body = { agent: 'desk', prompt: 'Go.', requestId: 'order-1' };

    const same = await Promise.all(Array.from({ length: 8 }, () => member.post('/api/jobs', body)));
    same.push(await member.post('/api/jobs', { requestId: 'order-1', prompt: 'Go.', agent: 'desk' }));

    const ids = (await member.get('/api/jobs')).body.items.map(({ id }) => id);
    assert.equal(ids.length, 1);
    for (const answer of same) assert.deepEqual([answer.status, answer.body.id], [201, ids[0]]);
    assert.deepEqual(refusal(await member.post('/api/jobs', { ...body, prompt: 'Stop.' })), [409, 'request_conflict']);
    const theirs = await (await addMember()).post('/api/jobs', body);
    assert.deepEqual([theirs.status, theirs.body.id === ids[0]], [201, false]);
  });

  it('pages jobs and approvals newest first and the log oldest first, whatever is added meanwhile', async () => {
    const calls = [1, 2, 3].map((n) => ({ tool: 'pay', args: { n } }));
    const { member } = await served(await desk([{ calls }], { tools: { pay: spyTool().tool } }));
    const start = async () => (await member.post('/api/jobs', { agent: 'desk', prompt: 'Go.' })).body.id;
    const [a, b, c] = [await start(), await start(), await start()];
    async function pages(path, between = async () => {}) {
      const all = [];
      for (let cursor = ''; cursor !== null; await between()) {
        const { body } = await member.get(`${path}&cursor=${cursor}`);
        all.push(body.items.map((item) => item.id ?? item.seq));
        cursor = body.next;
      }
      return all;
    }

    assert.deepEqual(await pages('/api/jobs?agent=desk&limit=2', start), [[c, b], [a]]);
    const ids = await until(async () => (await pages(`/api/approvals?job=${a}`)).find((page) => page.length === 3));
    assert.deepEqual(await pages(`/api/approvals?job=${a}&limit=2`), [ids.slice(0, 2), ids.slice(2)]);
    assert.deepEqual(await pages(`/api/jobs/${a}/log?after=1&limit=3`), [
      [2, 3, 4],
      [5, 6, 7],
    ]);
    assert.deepEqual(await pages('/api/jobs?status=failed'), [[]]);
    assert.deepEqual(await pages('/api/jobs?agent=other'), [[]]);
  });

  it('answers 202 while no worker runs, and gives the outcome once one does', async () => {
    const lw = await desk([call('pay')], { tools: { pay: spyTool().tool } });
    const { admin } = await served(lw);
    const id = await lw.start();
    await lw.parked(id);
    await lw.worker.stop();

    const sent = await admin.post(`/api/jobs/${id}/interventions`, { kind: 'cancel' });
    const outcome = async () => (await admin.get(`/api/jobs/${id}/interventions/${sent.body.id}`)).body.outcome;
    assert.deepEqual([sent.status, sent.body.outcome, await outcome()], [202, 'pending', 'pending']);
    await lw.deploy();

    await until(async () => (await outcome()) === 'applied');
    assert.equal((await lw.ended(id)).status, 'cancelled');
  });

  it('describes every route that it serves, and says that it is healthy, without a token', async () => {
    const lw = await installation();
    const anyone = caller({ url: (await lw.serve()).url });

    const { paths } = (await anyone.get('/api/openapi.json')).body;

    const described = Object.entries(paths).flatMap(([path, methods]) =>
      Object.keys(methods).map((method) => `${method.toUpperCase()} ${path.replace(/\{(\w+)\}/g, ':$1')}`),
    );
    const routed = createApp(lw.backend, logger)
      .routes.filter(({ method, path }) => method !== 'ALL' && /^\/api\/(?!openapi)/.test(path))
      .map(({ method, path }) => `${method} ${path}`);
    assert.deepEqual(new Set(described), new Set(routed));
    assert.deepEqual(paths['/api/jobs'].post.requestBody.content['application/json'].schema.required, ['agent']);
    assert.deepEqual(Object.keys(paths['/api/jobs/{id}/interventions'].post.responses), ['200', '202', 'default']);
    assert.ok(paths['/api/jobs/{id}/log'].get.responses[200].content['text/event-stream']);
    for (const path of ['/healthz', '/readyz']) assert.deepEqual((await anyone.get(path)).body, { ok: true });
  });
});
