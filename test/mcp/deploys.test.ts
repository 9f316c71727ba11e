import assert from 'node:assert/strict';
import { call, desk } from '../support/longwatch.js';
import { until } from '../support/until.js';
import { listed, stub } from './helpers.js';

const taking = (n: object) => [listed('count', { inputSchema: { type: 'object', properties: { n } } })];

async function parkedCount() {
  const server = stub(taking({ type: 'number' }));
  const script = ({ messages }) => (messages.at(-1).text === 'count done' ? 'Done.' : call('s_count', { n: 1 }));
  const lw = await desk(script, { mcp: ['s'] }, { mcpServers: { s: server.config } });
  const id = await lw.start();
  const [approval] = await lw.parked(id);
  return { ...lw, server, id, approval };
}

describe('approvals of MCP tools that change (scripted model, stub server)', () => {
  it('keeps an approval, and the standing rule made from it, when the server rewords its schema', async () => {
    const { server, id, approval, ...lw } = await parkedCount();
    await lw.worker.stop();
    server.list(taking({ type: 'number', description: 'How many', examples: [3] }));
    await lw.deploy();

    await lw.answer(approval, 'approve', { always: true });
    await lw.ended(id);
    await lw.ended(await lw.start());
    assert.deepEqual(server.calls(), ['count', 'count']);
    for (const rule of (await lw.client.listRules()).items) await lw.client.revokeRule(rule.id);
  });

  it('keeps an approval when the server is away as a worker starts', async () => {
    const { server, id, approval, ...lw } = await parkedCount();
    await lw.worker.stop();
    const desk = { model: lw.model, instructions: 'Help.', mcp: ['s'] };
    const away = await lw.work({
      agents: { desk },
      mcpServers: { s: { command: process.execPath, args: ['-e', ''] } },
    });
    await lw.client.intervene(id, { kind: 'pause_resume', paused: true });
    assert.equal((await lw.answer(approval, 'approve')).outcome, 'applied');

    await away.stop();
    await lw.deploy();
    await lw.client.intervene(id, { kind: 'pause_resume', paused: false });
    await lw.ended(id);
    assert.deepEqual(server.calls(), ['count']);
  });

  it('keeps new approvals after a worker with another version of the server has come and gone', async () => {
    const server = stub(taking({ type: 'number' }));
    const lw = await desk([call('s_count', { n: 1 }), 'Done.'], { mcp: ['s'] }, { mcpServers: { s: server.config } });
    const agents = { desk: { model: lw.model, instructions: 'Help.', mcp: ['s'] } };
    await (await lw.work({ agents, mcpServers: { s: stub(taking({ type: 'integer' })).config } })).stop();

    const id = await lw.start();
    const [approval] = await lw.parked(id);
    assert.equal((await lw.answer(approval, 'approve')).outcome, 'applied');
    await lw.ended(id);
    assert.deepEqual(server.calls(), ['count']);
  });

  it('withdraws an approval when a worker starts and sees the change, and asks about the new tool', async () => {
    const { server, id, approval, ...lw } = await parkedCount();
    await lw.worker.stop();
    server.list(taking({ type: 'integer' }));
    await lw.deploy();

    const again = await until(async () => (await lw.parked(id)).find((each) => each.id !== approval.id));
    const late = await lw.answer(approval, 'approve');
    assert.equal(late.code, 'withdrawn');
    assert.match(late.detail, /the MCP server s has changed this tool/);
    await lw.answer(again, 'approve');
    await lw.ended(id);
    assert.deepEqual(server.calls(), ['count']);
  });
});
