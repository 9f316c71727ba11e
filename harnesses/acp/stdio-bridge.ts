// A program for agents that take MCP servers only over stdio. It passes messages to and from the run's endpoint.
import { StreamableHTTPClientTransport } from '@modelcontextprotocol/client';
import { StdioServerTransport } from '@modelcontextprotocol/server/stdio';
import { messageOf } from '../../core/kernel/base/errors.js';

const { MCP_URL: url = '', MCP_AUTHORIZATION: authorization = '' } = process.env;
const agent = new StdioServerTransport();
const worker = new StreamableHTTPClientTransport(new URL(url), { requestInit: { headers: { authorization } } });

function fail(error: unknown): never {
  console.error(`Longwatch's tools cannot be reached: ${messageOf(error)}`);
  process.exit(1);
}

agent.onmessage = (message) => void worker.send(message).catch(fail);
worker.onmessage = (message) => void agent.send(message).catch(fail);
await worker.start();
await agent.start();
