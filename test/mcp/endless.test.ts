import assert from 'node:assert/strict';
import { json } from 'node:stream/consumers';
import { NotSent } from '../../activities/mcp/transport.js';
import { OutcomeUnknown } from '../../core/kernel/base/errors.js';
import { endlessly, loopbackServer, MEBIBYTE, pour } from '../support/endless.js';
import { gate } from '../support/until.js';
import { listed, openServer } from './helpers.js';

/** An MCP server over HTTP. `own` replaces its answer to a JSON-RPC method, or to GET. */
async function serverWith(own) {
  const url = await loopbackServer(async (request, response) => {
    const { id, method, params } = request.method === 'POST' ? await json(request) : request;
    const reply = (result) => pour(response, [`data: ${JSON.stringify({ jsonrpc: '2.0', id, result })}\n\n`]);
    if (own[method]) return own[method](response, reply);
    if (method === 'tools/list') return reply({ tools: [listed('work')] });
    if (method !== 'initialize') return response.writeHead(request.method === 'POST' ? 202 : 405).end();
    const serverInfo = { name: 'stub', version: '1' };
    return reply({ protocolVersion: params.protocolVersion, capabilities: { tools: {} }, serverInfo });
  });
  return openServer({ url });
}

describe('an MCP server over HTTP that never stops sending', () => {
  it('loses the call whose answer is endless, even if its stream could be resumed', async () => {
    const { call } = await serverWith({
      'tools/call': (response) => pour(response, endlessly(MEBIBYTE, 'id: 1\ndata:\n\ndata: ')),
    });
    await assert.rejects(call('work'), OutcomeUnknown);
  });

  it('is judged by the status of an endless error', async () => {
    const { call } = await serverWith({ 'tools/call': (response) => pour(response, endlessly(MEBIBYTE), 429) });
    await assert.rejects(call('work'), NotSent);
  });

  it("is hung up on when an event in the session's own stream is endless", async () => {
    const hungUp = gate();
    let sent = 0;
    function* line() {
      for (yield 'data: '; sent < 100; sent++) yield MEBIBYTE;
    }
    const { server } = await serverWith({ GET: (response) => pour(response, line()).then(hungUp.open) });
    await server.connect();
    await hungUp.opened;
    assert.ok(sent < 100, 'the whole line was read');
  });

  it('is unreachable if the pages of its tool list add up to over 32 MiB', async () => {
    const tools = [listed('work', { description: MEBIBYTE.repeat(9) })];
    let pages = 0;
    const { server } = await serverWith({
      'tools/list': (_response, reply) => reply({ tools, nextCursor: ++pages < 5 ? 'more' : undefined }),
    });
    assert.match((await server.connect()).problem, /list of tools has over 33554432 bytes/);
  });
});
