import assert from 'node:assert/strict';
import { once } from 'node:events';
import { createServer } from 'node:http';
import { json } from 'node:stream/consumers';
import { NotSent } from '../../activities/mcp/transport.js';
import { OutcomeUnknown } from '../../core/kernel/base/errors.js';
import { afterTest } from '../support/cleanup.js';
import { deadAddress } from '../support/ports.js';
import { until } from '../support/until.js';
import { listed, openServer, TOKEN } from './helpers.js';

const STREAM = { 'content-type': 'text/event-stream' };
const answerTo = (id, text) => ({ jsonrpc: '2.0', id, result: { content: [{ type: 'text', text }] } });
const event = (message) => `data: ${JSON.stringify(message)}\n\n`;

/** A server whose tools are the ways in which an answer can come, or fail to. */
async function httpStub() {
  const state = { session: 0, isExpired: false, calls: [], hanging: 0 };
  const tools = {
    json: (res, id) => res.setHeader('content-type', 'application/json').end(JSON.stringify(answerTo(id, 'json'))),
    stream: (res, id) => res.writeHead(200, STREAM).end(event(answerTo(id, 'stream'))),
    resumed: (res, id) => res.writeHead(200, STREAM).end(`id: ${id}\nretry: 1\ndata:\n\n`),
    unresumable: (res) => res.writeHead(200, STREAM).end('id: gone\nretry: 1\ndata:\n\n'),
    reset: (res) => res.destroy(),
    broken: (res) => res.writeHead(200, STREAM).write(': working\n\n', () => res.destroy()),
    ended: (res) => res.writeHead(200, STREAM).end(),
    gateway: (res) => res.writeHead(504).end(TOKEN),
    limited: (res) => res.writeHead(429).end(TOKEN),
    hang: (res) => (state.hanging++, res.on('close', () => state.hanging--)),
  };
  async function serve(req, res) {
    if (req.headers.authorization !== `Bearer ${TOKEN}`) return res.writeHead(401).end(req.url);
    const resumed = Number(req.headers['last-event-id']);
    if (resumed) return res.writeHead(200, STREAM).end(event(answerTo(resumed, 'resumed')));
    if (req.method !== 'POST') return res.writeHead(405).end();

    const { id, method, params } = await json(req);
    const reply = (result) => res.writeHead(200, STREAM).end(event({ jsonrpc: '2.0', id, result }));
    if (method === 'initialize') {
      state.isExpired = false;
      res.setHeader('mcp-session-id', String(++state.session));
      const serverInfo = { name: 'stub', version: '1' };
      return reply({ protocolVersion: params.protocolVersion, capabilities: { tools: {} }, serverInfo });
    }
    if (state.isExpired || req.headers['mcp-session-id'] !== String(state.session)) return res.writeHead(404).end();
    if (method === 'tools/list') return reply({ tools: Object.keys(tools).map((name) => listed(name)) });
    if (method !== 'tools/call') return res.writeHead(202).end();
    state.calls.push(params.name);
    tools[params.name](res, id);
  }
  const http = createServer((req, res) => void serve(req, res));
  await once(http.listen(0, '127.0.0.1'), 'listening');
  afterTest(() => (http.close(), http.closeAllConnections()));
  const url = `http://127.0.0.1:${http.address().port}/mcp?key=${TOKEN}`;
  return { state, url, ...openServer({ url, headers: { Authorization: `Bearer ${TOKEN}` } }) };
}

describe('an MCP server over HTTP', () => {
  it('is heard as JSON, as a stream and as a resumed stream, many calls at once', async () => {
    const { call, state } = await httpStub();
    const names = Array.from({ length: 30 }, (_, at) => ['json', 'stream', 'resumed'][at % 3]);
    assert.deepEqual(await Promise.all(names.map((name) => call(name))), names);
    assert.equal(state.calls.length, 30);
  });

  it('loses only the call whose answer is lost, at once, and never sends it again', async () => {
    const { call, state } = await httpStub();
    const stop = new AbortController();
    const hanging = call('hang', {}, stop.signal);
    await until(() => state.hanging === 1);

    const losses = ['reset', 'broken', 'ended', 'unresumable', 'gateway'];
    for (const name of losses) await assert.rejects(call(name), OutcomeUnknown, name);
    await assert.rejects(call('limited'), NotSent);
    assert.deepEqual([state.calls, state.session, state.hanging], [['hang', ...losses, 'limited'], 1, 1]);

    stop.abort();
    await assert.rejects(hanging, OutcomeUnknown);
    await until(() => state.hanging === 0, 10_000);
  });

  it('gets a new session when the old one has expired, and a call that met the expiry has not run', async () => {
    const { server, call, state } = await httpStub();
    const { connection } = await server.connect();
    state.isExpired = true;

    await assert.rejects(connection.call('json', {}, new AbortController().signal), NotSent);
    assert.equal(await call('json'), 'json');
    assert.deepEqual([state.calls, state.session], [['json'], 2]);
  });

  it('is reported as refusing or away without its address', async () => {
    const { url } = await httpStub();
    const refusing = openServer({ url });
    const away = openServer({ url: `http://ada:${TOKEN}@${await deadAddress()}/mcp?key=${TOKEN}` });

    assert.match((await refusing.server.connect()).problem, /HTTP 401; check the credentials/);
    assert.match((await away.server.connect()).problem, /no connection could be made, ECONNREFUSED/);
    assert.doesNotMatch(JSON.stringify([refusing.lines, away.lines]), new RegExp(`${TOKEN}|key=`));
  });
});
