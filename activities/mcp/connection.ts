import { Client } from '@modelcontextprotocol/sdk/client/index.js';
import {
  ErrorCode,
  McpError,
  ResultSchema,
  ToolListChangedNotificationSchema,
} from '@modelcontextprotocol/sdk/types.js';
import type { Logger } from 'pino';
import { messageOf, OutcomeUnknown } from '../../core/kernel/base/errors.js';
import type { JsonObject } from '../../core/kernel/base/json.js';
import type { McpEndpoint } from '../../core/mcp/endpoints.js';
import { listingOf, MCP_LIMITS, type Listing } from '../../core/mcp/listings.js';
import { textOfResult } from '../../core/mcp/results.js';
import { shorten } from '../../core/kernel/base/text.js';
import { HttpTransport } from './http.js';
import { StdioTransport } from './stdio.js';
import { NotSent, type ServerTransport } from './transport.js';

/** Abort signals enforce our timeouts. The SDK's own (60 s) cannot be disabled, so it is set to the maximum. */
const timeout = 2 ** 31 - 1;

/** One server process, or one HTTP session. A lost connection is replaced by a new one, and never reopened. */
export class Connection {
  /** Resolves when the process or session has ended. */
  readonly closed: Promise<void>;
  readonly #client = new Client({ name: 'longwatch', version: '1' });
  readonly #transport: ServerTransport;
  readonly #redact: McpEndpoint['redact'];
  #state: 'new' | 'open' | 'draining' | 'closed' = 'new';
  #calls = 0;

  constructor(endpoint: McpEndpoint, log: Logger, onListChanged: () => void) {
    this.#transport = 'command' in endpoint ? new StdioTransport(endpoint, log) : new HttpTransport(endpoint);
    this.#redact = endpoint.redact;
    this.#client.setNotificationHandler(ToolListChangedNotificationSchema, onListChanged);
    this.closed = new Promise((resolve) => {
      this.#client.onclose = () => {
        this.#state = 'closed';
        resolve();
      };
    });
  }

  get isOpen(): boolean {
    return this.#state === 'open' && this.#transport.ending === undefined;
  }

  get stderr(): string | undefined {
    return this.#transport.stderr || undefined;
  }

  /** Why something failed, without secrets. */
  explain(error: unknown): string {
    return shorten(this.#redact(this.#transport.ending ?? messageOf(error)), 500);
  }

  /**
   * Lists the tools, connecting first if needed. We avoid the SDK's `listTools`, which rejects a whole listing for one
   * invalid tool, and its `callTool`, which reports a completed call as failed if the result breaks its schema.
   */
  async list(signal: AbortSignal): Promise<Listing> {
    if (this.#state === 'new') await this.#client.connect(this.#transport, { timeout });
    if (this.#state === 'new') this.#state = 'open';
    if (!this.#client.getServerCapabilities()?.tools) return listingOf([]);

    const entries: unknown[] = [];
    let bytes = 0;
    let params: { cursor?: string } = {};
    for (let pages = 0; pages < MCP_LIMITS.listedTools; pages++) {
      const request = { method: 'tools/list', params };
      const { tools, nextCursor } = await this.#client.request(request, ResultSchema, { timeout });
      signal.throwIfAborted();
      if (!Array.isArray(tools)) throw new Error('its answer to tools/list has no tools');
      if (entries.length + tools.length > MCP_LIMITS.listedTools) break;
      bytes += Buffer.byteLength(JSON.stringify(tools));
      if (bytes > MCP_LIMITS.messageBytes)
        throw new Error(`its list of tools has over ${MCP_LIMITS.messageBytes} bytes`);
      entries.push(...(tools as unknown[]));
      if (typeof nextCursor !== 'string' || !nextCursor) return listingOf(entries);
      params = { cursor: nextCursor };
    }
    throw new Error(`it lists more than ${MCP_LIMITS.listedTools} tools or pages`);
  }

  /** Sends a call once. Throws `NotSent`, `OutcomeUnknown`, or the error that the server answered with. */
  async call(name: string, args: JsonObject, signal: AbortSignal): Promise<string> {
    if (!this.isOpen) throw new NotSent(this.#transport.ending ?? 'its connection is closed');
    const request = { method: 'tools/call', params: { name, arguments: args } };
    this.#calls++;
    try {
      const result = await this.#client.request(request, ResultSchema, { signal, timeout }).catch((error: unknown) => {
        throw this.#classifyError(error);
      });
      if (result.isError === true) throw new Error(this.#redact(textOfResult(result)));
      return textOfResult(result);
    } finally {
      this.#calls--;
      if (this.#state === 'draining') this.drain();
    }
  }

  /** Accepts no more calls, and closes when the running ones have finished. */
  drain(): void {
    if (this.#state === 'closed') return;
    this.#state = 'draining';
    if (this.#calls === 0) void this.close();
  }

  close(): Promise<void> {
    return this.#transport.close();
  }

  /** The SDK reports a closed connection and an abort as if they were the server's answers. */
  #classifyError(error: unknown): Error {
    if (error instanceof NotSent) return error;
    const isAnswer = error instanceof McpError && error.code !== ErrorCode.RequestTimeout && this.#state !== 'closed';
    return isAnswer ? new Error(this.#redact(error.message)) : new OutcomeUnknown(this.explain(error));
  }
}
