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

/** Signals set the limits. The SDK's own, 60 seconds unless it is given another, cannot be switched off. */
const timeout = 2 ** 31 - 1;

/** One process, or one HTTP session. Once lost it is replaced, never mended. */
export class Connection {
  /** Settles when nothing is left of it. */
  readonly closed: Promise<void>;
  readonly #client = new Client({ name: 'longwatch', version: '1' });
  readonly #transport: ServerTransport;
  readonly #redact: McpEndpoint['redact'];
  #state: 'new' | 'open' | 'retired' | 'closed' = 'new';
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
   * Connects first, if need be. Here and in `call`, the SDK's own methods are passed over: they refuse a whole
   * listing for one odd tool, and report a call that has happened as failed when its result is not as promised.
   */
  async list(signal: AbortSignal): Promise<Listing> {
    if (this.#state === 'new') await this.#client.connect(this.#transport, { timeout });
    if (this.#state === 'new') this.#state = 'open';
    if (!this.#client.getServerCapabilities()?.tools) return listingOf([]);

    const entries: unknown[] = [];
    let params: { cursor?: string } = {};
    for (let pages = 0; pages < MCP_LIMITS.listedTools; pages++) {
      const request = { method: 'tools/list', params };
      const { tools, nextCursor } = await this.#client.request(request, ResultSchema, { timeout });
      signal.throwIfAborted();
      if (!Array.isArray(tools)) throw new Error('its answer to tools/list has no tools');
      if (entries.length + tools.length > MCP_LIMITS.listedTools) break;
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
        throw this.#judge(error);
      });
      if (result.isError === true) throw new Error(this.#redact(textOfResult(result)));
      return textOfResult(result);
    } finally {
      this.#calls--;
      if (this.#state === 'retired') this.retire();
    }
  }

  /** Takes no more calls, and closes once those that it has are over. */
  retire(): void {
    if (this.#state === 'closed') return;
    this.#state = 'retired';
    if (this.#calls === 0) void this.close();
  }

  close(): Promise<void> {
    return this.#transport.close();
  }

  /** The SDK reports a closed connection and an abort as if they were the server's answers. */
  #judge(error: unknown): Error {
    if (error instanceof NotSent) return error;
    const isAnswer = error instanceof McpError && error.code !== ErrorCode.RequestTimeout && this.#state !== 'closed';
    return isAnswer ? new Error(this.#redact(error.message)) : new OutcomeUnknown(this.explain(error));
  }
}
