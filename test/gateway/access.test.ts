import assert from 'node:assert/strict';
import { once } from 'node:events';
import { request } from 'node:http';
import { json } from 'node:stream/consumers';
import { z } from 'zod';
import { GATEWAY_LIMITS } from '../../core/gateway/limits.js';
import { LIMITS } from '../../core/kernel/base/limits.js';
import { scriptedModel } from '../../testing/index.js';
import { CHECKS } from '../maintenance/helpers.js';
import { spyTool, uniqueName } from '../support/longwatch.js';
import { nested } from '../support/properties.js';
import { until } from '../support/until.js';
import { gateway, textOf } from './helpers.js';

const callOf = (name: string, args = {}) =>
  JSON.stringify({ jsonrpc: '2.0', id: 1, method: 'tools/call', params: { name, arguments: args } });

/** Resolves once the response has begun. Unlike `fetch`, it can set Host. */
async function post(url: string, token: string | undefined, body: string, more = {}) {
  const headers = {
    'content-type': 'application/json',
    accept: 'application/json, text/event-stream',
    ...(token && { authorization: `Bearer ${token}` }),
    ...more,
  };
  const [response] = await once(request(url, { method: 'POST', headers }).end(body), 'response');
  return response.on('error', () => {});
}

async function refusal(...args: Parameters<typeof post>) {
  const response = await post(...args);
  return `${response.statusCode} ${(await json(response)).error.code}`;
}

describe('who may use a gateway', () => {
  it("has the API's checks of token, host, origin and size, and starts no job for what it refuses", async () => {
    const [plain, shared] = [uniqueName(), uniqueName()];
    const pay = spyTool({ approval: false });
    const agents = {
      [plain]: { model: scriptedModel([]), instructions: 'Help.', tools: { pay: pay.tool } },
      [shared]: { gateway: true, scope: 'instance', tools: { pay: pay.tool } },
    };
    const { url, base, token, ...gw } = await gateway({ tools: { pay: pay.tool } }, { agents });
    const body = callOf('pay');

    assert.equal(await refusal(url, undefined, body), '401 unauthorized');
    assert.equal(await refusal(url, 'wrong', body), '401 unauthorized');
    assert.equal(await refusal(url, token, body, { host: 'other.example' }), '403 foreign_host');
    assert.equal(await refusal(url, token, body, { origin: 'https://other.example' }), '403 cross_origin');
    assert.equal(await refusal(`${base}/mcp/${plain}`, token, body), '404 not_found');
    assert.equal(await refusal(`${base}/mcp/nobody`, token, body), '404 unknown_agent');
    assert.equal(await refusal(`${base}/mcp/${shared}`, token, body), '403 forbidden');
    assert.equal(await refusal(url, token, '{'), '400 invalid_json');
    assert.equal(await refusal(url, token, `[${body}]`), '400 invalid_request');
    assert.equal(await refusal(url, token, body.replace('{}', '{"id":9007199254740993}')), '400 invalid_request');
    assert.equal(await refusal(url, token, body.replace('{}', '{"id":1e999}')), '400 invalid_request');
    assert.equal(await refusal(url, token, callOf('pay', nested(LIMITS.nesting))), '400 too_deep');
    assert.equal(await refusal(url, token, callOf('pay', { text: 'x'.repeat(LIMITS.bodyBytes) })), '413 too_large');
    await assert.rejects(gw.api.startJob({ agent: gw.id, prompt: 'Pay.' }), /only serves its tools/);
    assert.deepEqual(await gw.jobs(), []);

    const odd = { 'a\0': '\0 \u202e </script>' };
    assert.equal(textOf(await (await gw.connect()).call('pay', odd)), 'done');
    await gw.lw.client.updateUser(gw.user, { disabled: true });
    assert.equal(await refusal(url, token, body), '401 user_disabled');
    assert.deepEqual(pay.args(), [odd]);
  });

  it("lists and runs only what the user's role may call", async () => {
    const pay = spyTool({ approval: false });
    const gw = await gateway(
      { tools: { pay: pay.tool } },
      {
        groups: {
          none: [{ tool: 'pay', action: 'deny' }],
          small: [{ tool: 'pay', when: { amount: { gt: 10 } }, action: 'deny' }],
        },
        roles: { member: { group: 'none' }, clerk: { group: 'small' } },
      },
    );
    const [member, clerk] = [await gw.connect(), await (await gw.addUser('clerk')).connect()];
    const statusOf = async ({ call }, amount: number) => (await call('pay', { amount })).structuredContent.status;

    assert.deepEqual([await member.names(), await clerk.names()], [['longwatch_wait'], ['pay', 'longwatch_wait']]);
    assert.deepEqual([await statusOf(member, 1), await statusOf(clerk, 11)], ['denied', 'denied']);
    assert.deepEqual(pay.runs, []);
  });

  it("serves no tool with which the agent's own model steers or repairs itself", async () => {
    const own = { maintenance: { frontier: true }, selfSteering: true, events: {}, checks: { cases: CHECKS } };
    const tools = { refund: spyTool({ input: z.object({ amount: z.number() }) }).tool };
    const gw = await gateway({
      model: scriptedModel([]),
      instructions: 'Help.',
      tools,
      notify: true,
      notes: 'read',
      ...own,
    });
    const { names, call } = await gw.connect();

    assert.deepEqual((await names()).toSorted(), [
      'longwatch_wait',
      'notes_list',
      'notes_read',
      'notes_search',
      'notify',
      'refund',
    ]);
    await assert.rejects(call('report_discrepancy', { summary: 'Odd.' }), /unknown_tool/);
    assert.deepEqual(await gw.jobs(), []);
  });

  it('bounds the rate of requests, and how many are held open', async () => {
    const gw = await gateway({ gateway: { hold: '10m' }, tools: { pay: spyTool().tool } }, {}, { rateLimit: 1000 });
    const send = () => post(gw.url, gw.token, callOf('pay'));
    const held = await Promise.all(Array.from({ length: GATEWAY_LIMITS.openRequestsPerUser }, send));
    assert.ok(held.every(({ statusCode }) => statusCode === 200));
    assert.equal((await json(await send())).error.details.limit, 'gateway_requests');
    await gw.parked();
    assert.equal((await gw.jobs()).length, 1);
    for (const response of held) response.destroy();
    await until(async () => (await send()).statusCode === 200);

    const strict = `${(await gw.lw.serve({ rateLimit: 1 })).url}/mcp/${gw.id}`;
    await until(async () => (await refusal(strict, gw.token, '{')) === '429 rate_limited');
  });
});
