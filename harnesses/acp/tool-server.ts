// Serves the Longwatch agent's tools to the ACP agent over MCP, on a loopback port, for one run.
import { randomBytes } from 'node:crypto';
import type { McpServer } from '@agentclientprotocol/sdk';
import { createMcpHandler, Server, type RequestId, type ServerContext } from '@modelcontextprotocol/server';
import { Hono } from 'hono';
import { bearerAuth } from 'hono/bearer-auth';
import { VERSION } from '../../client/kernel/base/package.js';
import { listen, type HttpServer } from '../../client/kernel/http/server.js';
import { toMcpResult, toMcpTool, type McpResult } from '../../core/gateway/mcp-shapes.js';
import type { HarnessCallResult } from '../../core/harnesses/definitions.js';
import { digest } from '../../core/kernel/base/ids.js';
import type { Calls, Outcome } from './calls.js';
import { ACP_LIMITS } from './limits.js';
import { programPath } from './process.js';

const NAME = 'longwatch';
const PROGRESS_MS = 5000;

/** How OpenCode, Claude Code and Gemini CLI name one of this server's tools. */
export function titlesOf(tool: string): string[] {
  return [`${NAME}_${tool}`, `mcp__${NAME}__${tool}`, `${tool} (${NAME} MCP Server)`];
}

interface Undelivered {
  tool: string;
  args: unknown;
  result: Promise<HarnessCallResult>;
}

export class ToolServer {
  /** Calls whose results have reached no request yet. An agent that times out and calls again gets the same call. */
  readonly #undelivered = new Map<string, Undelivered>();
  /** The requests that the agent still waits for. */
  readonly #awaited = new Set<RequestId | undefined>();
  #http: HttpServer | undefined;

  constructor(private readonly calls: Calls) {}

  get hasUndelivered(): boolean {
    return this.#undelivered.size > 0;
  }

  /** Returns what to tell the agent, which is nothing if there are no tools. */
  async start(takesHttp: boolean): Promise<McpServer[]> {
    if (this.calls.host.tools.length === 0) return [];
    const token = randomBytes(32).toString('hex');
    const handler = createMcpHandler(() => this.#createServer(), { maxRequestBodySize: ACP_LIMITS.messageBytes });
    this.#http = await listen('127.0.0.1', 0);
    this.#http.serve(new Hono().all('/mcp', bearerAuth({ token }), ({ req }) => handler.fetch(req.raw)));

    const [url, value] = [`${this.#http.url}/mcp`, `Bearer ${token}`];
    if (takesHttp) return [{ type: 'http', name: NAME, url, headers: [{ name: 'Authorization', value }] }];
    const env = [
      { name: 'MCP_URL', value: url },
      { name: 'MCP_AUTHORIZATION', value },
    ];
    return [{ name: NAME, command: process.execPath, args: [programPath('stdio-bridge')], env }];
  }

  async stop(): Promise<void> {
    await this.#http?.close(0);
  }

  /** Waits for the calls that the agent gave up on. The caller tells it their results. */
  async takeUndelivered(): Promise<Outcome[]> {
    const calls = [...this.#undelivered.values()].map(async (call) => ({ ...call, result: await call.result }));
    const settled = await Promise.all(calls);
    this.#undelivered.clear();
    return settled;
  }

  #createServer(): Server {
    const server = new Server({ name: NAME, version: VERSION }, { capabilities: { tools: {} } });
    server.setRequestHandler('tools/list', () => ({ tools: this.calls.host.tools.map(toMcpTool) }));
    server.setRequestHandler('tools/call', ({ params }, { mcpReq }) =>
      this.#call(params.name, params.arguments ?? {}, mcpReq),
    );
    // Each request has a server of its own, so the SDK would not find the request that is cancelled.
    server.setNotificationHandler('notifications/cancelled', ({ params }) => {
      this.#awaited.delete(params.requestId);
    });
    return server;
  }

  async #call(tool: string, args: unknown, request: ServerContext['mcpReq']): Promise<McpResult> {
    if (!this.calls.host.tools.some(({ name }) => name === tool))
      return toMcpResult({ status: 'invalid', text: `Not run: there is no tool named ${tool}.` });
    const hash = digest([tool, args]);
    const call = this.#undelivered.get(hash) ?? { tool, args, result: this.calls.make(tool, args) };
    this.#undelivered.set(hash, call);
    this.#awaited.add(request.id);
    const timer = sendProgress(request);
    try {
      const result = await call.result;
      if (this.#awaited.has(request.id) && !request.signal.aborted) this.#undelivered.delete(hash);
      return toMcpResult(result);
    } finally {
      clearInterval(timer);
      this.#awaited.delete(request.id);
    }
  }
}

/** Clients restart their timeout at each progress notification. */
function sendProgress(request: ServerContext['mcpReq']): NodeJS.Timeout | undefined {
  const progressToken = request._meta?.progressToken;
  if (progressToken === undefined) return undefined;
  let progress = 0;
  const send = () =>
    request.notify({ method: 'notifications/progress', params: { progressToken, progress: ++progress } });
  return setInterval(() => void send().catch(() => {}), PROGRESS_MS);
}
