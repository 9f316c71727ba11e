import assert from 'node:assert/strict';
import { z } from 'zod';
import { createApp } from '../../client/app.js';
import { listen } from '../../client/kernel/http/server.js';
import { defineHarness } from '../../index.js';
import { issueToken } from '../../store/kernel/access/tokens.js';
import { scriptedModel } from '../../testing/index.js';
import { activated, repairable, REPAIRED, strictly } from '../maintenance/helpers.js';
import { overStdio } from '../mcp/sdk-servers.js';
import { recordingModel, spyTool } from '../support/longwatch.js';
import { tcpProxy } from '../support/proxy.js';
import { logger } from '../support/servers.js';
import { gate, until } from '../support/until.js';
import { connectClient, gateway, textOf } from './helpers.js';

const SHORT = { hold: '1ms' };

for (const sdk of ['v1', 'v2']) {
  describe(`the gateway, with the SDK's ${sdk} client`, () => {
    it('lists tools, runs each read afresh as a job, and holds a write with progress until it is approved', async () => {
      let count = 0;
      const look = spyTool({ effect: 'read', input: z.object({ id: z.int() }), run: () => `seen ${++count}` });
      const pay = spyTool();
      const gw = await gateway({ tools: { look: look.tool, pay: pay.tool } });
      const { client, call } = await gw.connect({ sdk });

      const { tools } = await client.listTools();
      assert.deepEqual(
        tools.map(({ name, annotations }) => [name, annotations.readOnlyHint]),
        [
          ['look', true],
          ['pay', false],
          ['longwatch_wait', true],
        ],
      );
      assert.deepEqual(tools[0].inputSchema.required, ['id']);
      assert.equal(textOf(await call('look', { id: 1 })), 'seen 1');
      assert.equal(textOf(await call('look', { id: 1 })), 'seen 2');
      const invalid = await call('look', { id: 'one' });
      assert.deepEqual([invalid.isError, invalid.structuredContent.status], [true, 'invalid']);
      await assert.rejects(call('nothing'), { code: -32602, message: /unknown_tool/ });

      const progress = [];
      const paying = call('pay', { amount: 40 }, { onprogress: ({ message }) => progress.push(message) });
      await until(() => progress.includes('It is waiting for a person in Longwatch.'));
      const approval = await gw.parked();
      assert.deepEqual(pay.runs, []);
      await gw.answer(approval, 'approve');

      const { structuredContent } = await paying;
      assert.deepEqual(structuredContent, { status: 'ok', callId: pay.runs[0].ctx.idempotencyKey, text: 'done' });
      assert.deepEqual([pay.args(), pay.runs[0].ctx.user.id], [[{ amount: 40 }], gw.user]);
      const job = await gw.api.getJob(approval.jobId);
      assert.deepEqual(
        [job.status, job.output, job.promptExcerpt],
        ['completed', 'done', 'Call pay for an MCP client.'],
      );
      const types = (await gw.api.readLog(job.id)).items.map(({ type }) => type);
      assert.deepEqual(
        types.filter((type) => type.startsWith('tool_')),
        ['tool_call', 'tool_result'],
      );
    });

    it('gives a client that timed out the same approval, and then the result that it missed', async () => {
      const pay = spyTool();
      const gw = await gateway({ tools: { pay: pay.tool } });
      const { client, call } = await gw.connect({ sdk });
      for (const args of [
        { to: 'ann', amount: 1 },
        { amount: 1, to: 'ann' },
      ]) {
        const giveUp = new AbortController();
        const onprogress = ({ message }) => message.includes('person') && giveUp.abort();
        await assert.rejects(call('pay', args, { signal: giveUp.signal, onprogress }));
      }
      await client.close();

      const approvals = await gw.approvals();
      assert.equal(approvals.length, 1);
      await gw.answer(approvals[0], 'approve');
      await gw.ended(approvals[0].jobId);

      const result = await (await gw.connect({ sdk })).call('pay', { to: 'ann', amount: 1 });
      assert.deepEqual([textOf(result), result.structuredContent.replayed], ['done', true]);
      assert.deepEqual([pay.runs.length, (await gw.jobs()).length], [1, 1]);
    });
  });
}

describe('the gateway', () => {
  it('says pending after the hold, and longwatch_wait gives the result only to the same user', async () => {
    const pay = spyTool({
      input: z.object({ amount: z.int() }),
      approval: { editable: ['amount'] },
      run: () => 'x'.repeat(30_000),
    });
    const gw = await gateway({ gateway: SHORT, tools: { pay: pay.tool } });
    const { call } = await gw.connect();

    const pending = await call('pay', { amount: 9 });
    const { callId } = pending.structuredContent;
    assert.deepEqual([pending.structuredContent, pending.isError], [{ status: 'pending', callId }, false]);
    // An acknowledgement of a result that nobody has been sent counts for nothing.
    const again = await call('longwatch_wait', { callId, acknowledge: true });
    assert.deepEqual(again.structuredContent, { status: 'pending', callId });
    await gw.answer(await gw.parked(), 'approve', { args: { amount: 5 } });

    const stranger = await (await gw.addUser('admin')).connect();
    assert.match(textOf(await stranger.call('longwatch_wait', { callId })), /^not_found/);
    assert.match(textOf(await call('longwatch_wait', {})), /^invalid_request: callId/);
    assert.match(textOf(await call('longwatch_wait', { callId })), /^\[This call was edited.*"amount":5.*\nx{30000}$/);
    assert.equal((await call('pay', { amount: 9 })).structuredContent.callId, callId);
    assert.deepEqual(pay.args(), [{ amount: 5 }]);
  });

  it('writes once through a lost response and retries on two servers, and again only after an acknowledgement', async () => {
    const pay = spyTool({ approval: false });
    const gw = await gateway({ tools: { pay: pay.tool } });
    const proxy = await tcpProxy(new URL(gw.base).host);
    const lossy = await gw.connect({}, `http://${proxy.address}/mcp/${gw.id}`);
    const clients = [await gw.connect(), await gw.connect({ sdk: 'v1' }, `${(await gw.lw.serve()).url}/mcp/${gw.id}`)];
    const sendFromAll = () => Promise.all([...clients, ...clients].map(({ call }) => call('pay', { amount: 1 })));

    proxy.loseAnswerTo('amount');
    await assert.rejects(lossy.call('pay', { amount: 1 }));
    assert.equal(pay.runs.length, 1);
    const replays = await sendFromAll();
    assert.ok(replays.every(({ structuredContent }) => structuredContent.replayed));
    assert.equal(pay.runs.length, 1);

    const [, advice] = /call longwatch_wait with (\{.*\}),/.exec(replays[0].content[1].text);
    await clients[0].call('longwatch_wait', JSON.parse(advice));
    const seconds = await sendFromAll();
    assert.equal(seconds.filter(({ structuredContent }) => !structuredContent.replayed).length, 1);
    assert.equal(pay.runs.length, 2);

    await gw.lw.db`update longwatch.gateway_calls set sent_at = sent_at - interval '15 minutes'`;
    await clients[0].call('pay', { amount: 1 });
    const [third, second] = await gw.jobs();
    assert.equal(third.promptExcerpt, `Call pay for an MCP client. The same call ran before, in ${second.id}.`);
    await (await (await gw.addUser()).connect()).call('pay', { amount: 1 });
    assert.equal(pay.runs.length, 4);
  });

  it('repeats a denial without asking again, and asks again after a cancelled job', async () => {
    const pay = spyTool();
    const gw = await gateway({ gateway: SHORT, tools: { pay: pay.tool } });
    const { call } = await gw.connect();

    await call('pay', { amount: 1 });
    await gw.answer(await gw.parked(), 'deny', { note: 'Too much.' });
    for (const denied of [await call('pay', { amount: 1 }), await call('pay', { amount: 1 })]) {
      assert.deepEqual([denied.isError, denied.structuredContent.status], [true, 'denied']);
      assert.match(textOf(denied), /Too much\./);
    }

    const { callId } = (await call('pay', { amount: 2 })).structuredContent;
    const { jobId } = await gw.parked();
    const message = await gw.api.intervene(jobId, { kind: 'inject_message', text: 'Hello.' });
    assert.equal(message.outcome, 'capability_not_supported');
    await gw.api.intervene(jobId, { kind: 'cancel' });
    assert.match(textOf(await call('longwatch_wait', { callId })), /^Not run: the job was cancelled/);
    assert.notEqual((await call('pay', { amount: 2 })).structuredContent.callId, callId);
    assert.deepEqual([pay.runs, (await gw.approvals()).length], [[], 1]);
  });

  it('retries a failed job only to resolve an unknown outcome', async () => {
    const held = gate();
    const pay = spyTool({ approval: false, run: () => held.opened.then(() => 'paid') });
    const gw = await gateway({ gateway: SHORT, tools: { pay: pay.tool, mail: spyTool().tool } });
    const { call } = await gw.connect();
    const terminate = (jobId: string) => gw.lw.temporal.workflow.getHandle(jobId).terminate();

    await call('mail');
    const { jobId } = await gw.parked();
    await terminate(jobId);
    await assert.rejects(gw.api.retryJob(jobId), { code: 'not_retryable', message: /again from the client/ });

    const paying = call('pay');
    const { ctx } = await until(() => pay.runs[0]);
    await terminate(ctx.jobId);
    await gw.api.intervene(ctx.jobId, { kind: 'cancel' });
    assert.equal((await paying).structuredContent.status, 'unknown');
    assert.equal((await call('pay')).structuredContent.status, 'unknown');
    held.open();
    await until(async () => (await gw.api.getCall(ctx.jobId, ctx.idempotencyKey)).output);
    await gw.api.retryJob(ctx.jobId);
    assert.deepEqual([textOf(await call('pay')), pay.runs.length], ['paid', 1]);
  });

  it("serves an MCP server's tools, and carries what was read into later calls until the user has been idle", async () => {
    const note = spyTool({ approval: false });
    const server = overStdio('both');
    const gw = await gateway(
      { gateway: SHORT, guardUntrusted: true, mcp: ['s'], tools: { note: note.tool } },
      {
        mcpServers: { s: server.config },
        groups: { all: [{ tool: 's_*', action: 'allow' }] },
        roles: { member: { group: 'all' } },
      },
    );
    const { call, names } = await gw.connect();
    const statusOfNote = async (text: string, send = call) => (await send('note', { text })).structuredContent.status;

    assert.equal(await statusOfNote('before'), 'ok');
    assert.deepEqual(await names(), ['note', 's_grow', 's_hang', 's_pay', 'longwatch_wait']);
    assert.match(textOf(await call('s_pay', { to: 'ann' })), /^paid ann/);
    assert.equal(await statusOfNote('after', (await gw.connect({ sdk: 'v1' })).call), 'pending');
    assert.deepEqual((await gw.parked()).untrusted, ['s_pay']);
    assert.equal(await statusOfNote('another user', (await (await gw.addUser()).connect()).call), 'ok');

    await gw.lw.db`update longwatch.gateway_users set used_at = used_at - interval '8 hours'`;
    assert.equal(await statusOfNote('next day'), 'ok');
  });

  it("runs none of the agent's own loop, and its job can be followed up", async () => {
    const { model, requests } = recordingModel(() => 'It was done.');
    const hooks = [];
    const gw = await gateway(
      {
        model,
        instructions: 'Help.',
        prompt: () => String(hooks.push('prompt')),
        conclude: () => void hooks.push('conclude'),
        tools: { look: spyTool({ effect: 'read' }).tool, ask: { agent: 'expert' } },
      },
      { agents: { expert: { model: scriptedModel(['Forty-two.']), instructions: 'Answer.' } } },
    );
    const { call } = await gw.connect();

    assert.equal(textOf(await call('ask', { prompt: 'What is it?' })), 'Forty-two.');
    await call('look');
    assert.deepEqual([hooks, requests], [[], []]);

    const [job] = await gw.jobs();
    const followUp = await gw.api.startJob({ agent: gw.id, from: { job: job.id }, prompt: 'Was it done?' });
    assert.equal((await gw.ended(followUp.id)).status, 'completed');
    assert.equal(requests[0].messages.filter(({ role }) => role === 'tool').length, 1);
  });

  it("does not hold up a release's probation while a call waits", async () => {
    const lw = await repairable({ agent: { ...strictly(1).agent, gateway: SHORT } });
    const user = await lw.member();
    await activated(lw, user, REPAIRED);
    const { token } = await issueToken(lw.db, 'admin');
    const { call } = await connectClient(`${(await lw.serve()).url}/mcp/${lw.agent}`, token);

    assert.equal((await call('refund', { amount: 1 })).structuredContent.status, 'pending');
    await user.ended(await user.run('Thanks'));
    assert.equal((await lw.active()).activation.probation.status, 'passed');
  });

  it("asks for approval on an agent whose harness takes none, and hides the harness's own tools", async () => {
    const harness = defineHarness({
      capabilities: [],
      ownTools: { harness_run: { description: 'Run.' } },
      run: assert.fail,
    });
    const gw = await gateway({ gateway: SHORT, harness, tools: { pay: spyTool().tool } });
    const { call, names } = await gw.connect();

    assert.deepEqual(await names(), ['pay', 'longwatch_wait']);
    await assert.rejects(call('harness_run'), /unknown_tool/);
    await call('pay');
    await gw.answer(await gw.parked(), 'approve');
    assert.equal(textOf(await call('pay')), 'done');
  });

  it('answers a held call with pending when its server stops, and when its user loses the token', async () => {
    const gw = await gateway({ gateway: { hold: '10m' }, tools: { pay: spyTool().tool } });
    const http = await listen('127.0.0.1', 0);
    http.serve(createApp(gw.lw.backend, logger));

    for (const [url, dismiss] of [
      [`${http.url}/mcp/${gw.id}`, () => http.close(20_000)],
      [gw.url, () => gw.lw.db`delete from longwatch.tokens where user_id = ${gw.user}`],
    ]) {
      const held = gate();
      const onprogress = ({ message }) => message.includes('person') && held.open();
      const paying = (await gw.connect({ sdk: 'v1' }, url)).call('pay', {}, { onprogress });
      await held.opened;
      await dismiss();
      assert.equal((await paying).structuredContent.status, 'pending');
    }
    assert.equal((await gw.approvals()).length, 1);
  });
});
