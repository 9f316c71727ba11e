// Servers on the official SDKs, of each kind that sdk-server.js describes.
import { randomUUID } from 'node:crypto';
import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { getRequestListener } from '@hono/node-server';
import { McpServer as OldServer } from '@modelcontextprotocol/sdk/server/mcp.js';
import { StreamableHTTPServerTransport } from '@modelcontextprotocol/sdk/server/streamableHttp.js';
import { createMcpHandler, McpServer } from '@modelcontextprotocol/server';
import { PACKAGE_ROOT } from '../../client/kernel/base/package.js';
import { afterTest, tempFolder } from '../support/cleanup.js';
import { loopbackServer } from '../support/endless.js';
import { addTools } from './sdk-server.js';

const INFO = { name: 'test', version: '1' };

export function overStdio(kind: string) {
  const file = join(tempFolder(), 'ledger');
  const entries = () => (existsSync(file) ? readFileSync(file, 'utf8').split('\n').slice(0, -1) : []);
  return {
    config: { command: process.execPath, args: [join(PACKAGE_ROOT, 'test', 'mcp', 'sdk-server.js'), kind, file] },
    booked: (key: string) => entries().flatMap((line) => JSON.parse(line)[key] ?? []),
  };
}

/**
 * `more` adds tools to a server that is not `old`. `state.intercept` sees each request first, as a proxy would, and
 * returns true if it has answered.
 */
export async function overHttp(kind: string, { more = (_server, _book) => {}, ttlMs = 3_600_000 } = {}) {
  const entries = [];
  const book = (entry) => entries.push(entry);
  const state = { requests: [], intercept: (_request, _response) => false };
  const handler = createMcpHandler(
    ({ era }) => {
      const server = addTools(new McpServer(INFO, { cacheHints: { 'tools/list': { ttlMs } } }), era, book);
      more(server, book);
      return server;
    },
    { legacy: kind === 'new' ? 'reject' : 'stateless' },
  );
  afterTest(() => handler.close());
  const serve =
    kind === 'old' ? await oldListener(book) : getRequestListener(handler.fetch, { overrideGlobalObjects: false });
  const url = await loopbackServer((request, response) => {
    state.requests.push({ method: request.headers['mcp-method'], headers: request.headers, response });
    return state.intercept(request, response) || serve(request, response);
  });
  return {
    config: { url },
    state,
    announce: () => handler.notify.toolsChanged(),
    booked: (key: string) => entries.flatMap((entry) => entry[key] ?? []),
    /** The requests of revision 2026-07-28 that had this method. */
    requests: (method: string) => state.requests.filter((request) => request.method === method),
  };
}

async function oldListener(book) {
  const transport = new StreamableHTTPServerTransport({ sessionIdGenerator: randomUUID });
  await addTools(new OldServer(INFO), 'legacy', book).connect(transport);
  afterTest(() => transport.close());
  return (request, response) => transport.handleRequest(request, response);
}
