// One MCP server on the official SDKs. Run as `node sdk-server.js KIND LEDGER`, it serves over stdio.
// KIND is `new` (only 2026-07-28), `both`, or `old` (version 1 of the SDK).
import { appendFileSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { fileURLToPath } from 'node:url';
import { z } from 'zod';

const text = (said) => ({ content: [{ type: 'text', text: said }] });

/** `book` records what the tools do. */
export function addTools(server, era, book) {
  server.registerTool('pay', { inputSchema: z.object({ to: z.string() }) }, ({ to }) => {
    book({ paid: to });
    return text(`paid ${to} in the ${era} era`);
  });
  server.registerTool('hang', { inputSchema: z.object({}) }, async (_args, context) => {
    book({ hanging: true });
    await sleep(60_000, undefined, { signal: context.signal ?? context.mcpReq.signal }).catch(() => {});
    book({ cancelled: true });
    return text('too late');
  });
  server.registerTool('grow', { inputSchema: z.object({}) }, () => {
    server.registerTool('grown', {}, () => text('new'));
    return text('grew');
  });
  return server;
}

if (process.argv[1] === fileURLToPath(import.meta.url)) {
  const [kind, ledger] = process.argv.slice(2);
  const book = (entry) => appendFileSync(ledger, `${JSON.stringify(entry)}\n`);
  const info = { name: kind, version: '1' };
  book({ started: true });
  if (kind === 'old') {
    const { McpServer } = await import('@modelcontextprotocol/sdk/server/mcp.js');
    const { StdioServerTransport } = await import('@modelcontextprotocol/sdk/server/stdio.js');
    await addTools(new McpServer(info), 'legacy', book).connect(new StdioServerTransport());
  } else {
    const { McpServer } = await import('@modelcontextprotocol/server');
    const { serveStdio } = await import('@modelcontextprotocol/server/stdio');
    const options = { cacheHints: { 'tools/list': { ttlMs: 3_600_000 } } };
    serveStdio(({ era }) => addTools(new McpServer(info, options), era, book), {
      legacy: kind === 'new' ? 'reject' : 'serve',
    });
  }
}
