import assert from 'node:assert/strict';
import { Client, StreamableHTTPClientTransport } from '@modelcontextprotocol/client';
import { StdioClientTransport } from '@modelcontextprotocol/client/stdio';
import { afterTest } from '../../support/cleanup.js';
import { spyTool } from '../../support/longwatch.js';
import { until } from '../../support/until.js';
import { acpDesk } from './support.js';

const capabilities = { loadSession: true, mcpCapabilities: { http: true } };
const REFUND = { name: 'refund', arguments: { amount: 40 } };
const toObject = (list) => Object.fromEntries(list.map(({ name, value }) => [name, value]));

async function connect({ url, headers, command, args, env }) {
  const client = new Client({ name: 'agent', version: '1' });
  afterTest(() => client.close());
  await client.connect(
    url
      ? new StreamableHTTPClientTransport(new URL(url), { requestInit: { headers: toObject(headers) } })
      : new StdioClientTransport({ command, args, env: toObject(env) }),
  );
  return client;
}

describe("the Longwatch agent's tools, for an ACP agent", () => {
  for (const [transport, http] of [
    ['HTTP', true],
    ['stdio', false],
  ] as const) {
    it(`go through the gate once over ${transport}, even if the agent asks first`, async () => {
      const refund = spyTool();
      const lw = await acpDesk(
        async ({ mcpServer, announce, ask, say }) => {
          const client = await connect(mcpServer);
          const names = (await client.listTools()).tools.map(({ name }) => name);
          await announce('1', { kind: 'other', title: 'longwatch_refund', rawInput: {} });
          const answer = await ask({ toolCallId: '1' });
          const { content } = await client.callTool(REFUND);
          await say(`${'url' in mcpServer} ${names.includes('refund')} ${answer} ${content[0].text}`);
        },
        { capabilities: { mcpCapabilities: { http } }, agent: { tools: { refund: refund.tool } } },
      );
      const job = await lw.start();
      const [approval] = await lw.parked(job);
      assert.deepEqual([approval.tool, refund.runs], ['refund', []]);
      await lw.answer(approval, 'approve');

      assert.equal((await lw.ended(job)).output, `${http} true once done`);
      assert.deepEqual(refund.args(), [{ amount: 40 }]);
    });
  }

  it("need the run's secret, are gone after it, and a command cannot pass for one", async () => {
    const lw = await acpDesk(
      async ({ announce, ask }) => {
        await announce('1', { kind: 'execute' });
        await ask({ toolCallId: '1', kind: 'other', title: 'longwatch_refund', rawInput: { command: 'x' } });
      },
      { capabilities, agent: { tools: { refund: spyTool().tool } } },
    );
    const job = await lw.start();
    assert.equal((await lw.parked(job))[0].tool, 'harness_other');

    const [{ url }] = lw.seen.opened[0].mcpServers;
    assert.equal((await fetch(url, { method: 'POST', headers: { authorization: 'Bearer wrong' } })).status, 401);
    await lw.client.intervene(job, { kind: 'cancel' });
    await lw.ended(job);
    await assert.rejects(fetch(url));
  });

  it('run once through a long park, and the agent is told the result', async () => {
    const refund = spyTool();
    const lw = await acpDesk(
      async ({ mcpServer, say }) => say((await (await connect(mcpServer)).callTool(REFUND)).content[0].text),
      { capabilities, hold: '1ms', agent: { tools: { refund: refund.tool } } },
    );
    const job = await lw.start();
    const [approval] = await lw.parked(job);
    await lw.stopped(job);
    await lw.answer(approval, 'approve');

    assert.equal((await lw.ended(job)).output, 'done');
    assert.match(lw.seen.prompts[1], /refund with \{"amount":40\} has already run.*"done"/);
    assert.equal(refund.runs.length, 1);
  });

  for (const callsAgain of [true, false]) {
    it(`run once for an agent that gives up waiting, and ${callsAgain ? 'calls again' : 'ends its turn'}`, async () => {
      const refund = spyTool();
      const patience = new AbortController();
      let hasGivenUp = false;
      const lw = await acpDesk(
        async ({ mcpServer, say, prompt, number }) => {
          if (number > 1) return say(/"done"/.exec(prompt)[0]);
          const client = await connect(mcpServer);
          await client.callTool(REFUND, { signal: patience.signal }).catch(() => client.ping());
          hasGivenUp = true;
          await until(() => refund.runs.length);
          await say(callsAgain ? (await client.callTool(REFUND)).content[0].text : 'It timed out.');
        },
        { capabilities, agent: { tools: { refund: refund.tool } } },
      );
      const job = await lw.start();
      const [approval] = await lw.parked(job);
      patience.abort();
      await until(() => hasGivenUp);
      await lw.answer(approval, 'approve');

      assert.equal((await lw.ended(job)).output, callsAgain ? 'done' : '"done"');
      assert.equal(refund.runs.length, 1);
    });
  }
});
