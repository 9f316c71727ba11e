import { StreamableHTTPClientTransport, StreamableHTTPError } from '@modelcontextprotocol/sdk/client/streamableHttp.js';
import {
  CancelledNotificationSchema,
  ErrorCode,
  isJSONRPCRequest,
  type JSONRPCMessage,
  type JSONRPCRequest,
  type RequestId,
} from '@modelcontextprotocol/sdk/types.js';
import { codeOf } from '../../core/kernel/base/errors.js';
import type { HttpEndpoint } from '../../core/mcp/endpoints.js';
import { MCP_LIMITS } from '../../core/mcp/listings.js';
import { within } from '../../core/kernel/base/timeouts.js';
import { NotSent, type ServerTransport } from './transport.js';

const NEVER_CONNECTED = /^(ECONNREFUSED|ENOTFOUND|EAI_AGAIN|UND_ERR_CONNECT_TIMEOUT)$|CERT|^UNABLE_TO_VERIFY/;

/**
 * When the stream of an answer breaks, the SDK's transport does not say whose it was, and the request waits out its
 * timeout. So each request gets a transport of its own, in the one session. None is ever posted twice.
 */
export class HttpTransport implements ServerTransport {
  onmessage?: ServerTransport['onmessage'];
  onclose?: () => void;
  readonly #endpoint: HttpEndpoint;
  readonly #session: StreamableHTTPClientTransport;
  readonly #requests = new Map<RequestId, StreamableHTTPClientTransport>();
  #closing: Promise<void> | undefined;

  constructor(endpoint: HttpEndpoint) {
    this.#endpoint = endpoint;
    this.#session = new StreamableHTTPClientTransport(endpoint.url, { requestInit: { headers: endpoint.headers } });
    this.#session.onmessage = (message) => this.#receive(message);
  }

  start(): Promise<void> {
    return this.#session.start();
  }

  setProtocolVersion(version: string): void {
    this.#session.setProtocolVersion(version);
  }

  async send(message: JSONRPCMessage): Promise<void> {
    if (this.#closing) throw new NotSent('its connection is closed');
    const cancelled = CancelledNotificationSchema.safeParse(message).data?.params.requestId;
    if (cancelled !== undefined) this.#release(cancelled);
    try {
      if (isJSONRPCRequest(message) && message.method !== 'initialize') await this.#request(message);
      else await this.#session.send(message);
    } catch (error) {
      if (isJSONRPCRequest(message)) this.#release(message.id);
      throw explain(error, this.#session.sessionId !== undefined);
    }
  }

  close(): Promise<void> {
    return (this.#closing ??= (async () => {
      await within(1000, () => this.#session.terminateSession()).catch(() => {});
      for (const id of this.#requests.keys()) this.#release(id);
      await this.#session.close();
      this.onclose?.();
    })());
  }

  async #request(request: JSONRPCRequest): Promise<void> {
    const { id } = request;
    let lastEventId: string | undefined;
    const lose = () => {
      const error = { code: ErrorCode.RequestTimeout, message: 'the connection broke before the answer' };
      if (this.#requests.has(id)) this.#receive({ jsonrpc: '2.0', id, error });
    };
    // The SDK resumes a stream whose events have ids, with a GET. What it has read by the end is parsed within this tick.
    const onEnd = (isTooLong: boolean) => setImmediate(() => (isTooLong || lastEventId === undefined) && lose());

    const transport = new StreamableHTTPClientTransport(this.#endpoint.url, {
      requestInit: { headers: this.#endpoint.headers },
      sessionId: this.#session.sessionId,
      async fetch(url, init) {
        if (init?.method !== 'GET') return watched(await fetch(url, init), onEnd);
        // The SDK forgets the id when a resumed stream ends with no new event.
        const headers = new Headers(init.headers);
        headers.set('last-event-id', lastEventId ?? '');
        const response = await fetch(url, { ...init, headers }).catch(() => Response.error());
        if (response.type === 'error' || response.status >= 400) lose();
        return watched(response, onEnd);
      },
    });
    transport.onmessage = (message) => this.#receive(message);
    if (this.#session.protocolVersion) transport.setProtocolVersion(this.#session.protocolVersion);
    this.#requests.set(id, transport);
    await transport.start();
    await transport.send(request, { onresumptiontoken: (token) => (lastEventId = token) });
  }

  #receive(message: JSONRPCMessage): void {
    if (!('method' in message) && message.id !== undefined) this.#release(message.id);
    this.onmessage?.(message);
  }

  #release(id: RequestId): void {
    const transport = this.#requests.get(id);
    this.#requests.delete(id);
    // Closed in the middle of its last read, the socket could not serve the next request.
    setTimeout(() => void transport?.close(), 50).unref();
  }
}

/** The same response, which tells when its body has ended or broken off. */
function watched(response: Response, onEnd: (isTooLong: boolean) => void): Response {
  if (response.status !== 200 || !response.body) return response;
  let bytes = 0;
  const counter = new TransformStream<Uint8Array, Uint8Array>({
    transform(chunk, controller) {
      bytes += chunk.length;
      if (bytes > MCP_LIMITS.messageBytes) throw new Error('too long');
      controller.enqueue(chunk);
    },
  });
  const ended = () => onEnd(bytes > MCP_LIMITS.messageBytes);
  response.body.pipeTo(counter.writable).then(ended, ended);
  return new Response(counter.readable, response);
}

/** In our own words: the SDK's quote the response's body and fetch's the address, and either may hold a secret. */
function explain(error: unknown, hasSession: boolean): Error {
  if (error instanceof StreamableHTTPError && error.code !== undefined && error.code >= 300) {
    const { code: status } = error;
    const what = `it answered HTTP ${status}`;
    // A gateway gives these when it has stopped waiting for a server that may still be at work.
    if (status >= 500 || status === 408 || status === 499) return new Error(what);
    if (status === 401 || status === 403) return new NotSent(`${what}; check the credentials in its headers`);
    if (hasSession) return new NotSent(status === 404 ? 'its session has expired' : what);
    if (status < 400) return new Error(`${what}; check its url`);
    return new NotSent(`${what}; check that its url is for streamable HTTP, and not for the old SSE transport`);
  }
  const code = codeOf(error instanceof Error ? error.cause : undefined);
  if (typeof code !== 'string') return new Error('it gave no answer in MCP');
  return NEVER_CONNECTED.test(code)
    ? new NotSent(`no connection could be made, ${code}`)
    : new Error(`the connection failed, ${code}`);
}
