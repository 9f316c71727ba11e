import { once, setMaxListeners, type EventEmitter } from 'node:events';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { getRequestListener } from '@hono/node-server';
import type { Context, Hono } from 'hono';
import { codeOf, LongwatchError, messageOf } from '../../../core/kernel/base/errors.js';
import { within } from '../../../core/kernel/base/timeouts.js';

type App = Pick<Hono, 'fetch'>;

export const DEFAULT_PORT = 7411;

export interface HttpServer {
  url: string;
  /** Until this is called, and from `drain` on, all but /healthz gets a 503. */
  serve(app: App): void;
  /** Answers new requests with 503, but keeps the port open for health probes. */
  drain(): void;
  /** Drains, and gives running requests `graceMs` (default a second) to finish. */
  close(graceMs?: number): Promise<void>;
}

/** Binds the port at once, so that a port in use is reported before the slow parts of start-up. */
export async function listen(host: string, port: number): Promise<HttpServer> {
  let app: App | undefined;
  const stop = new AbortController();
  const stopping = stop.signal;
  setMaxListeners(0, stopping);
  const running = new Set<Promise<unknown>>();

  async function answer(request: Request, bindings: object): Promise<Response> {
    if (app && !stopping.aborted) return app.fetch(request, { ...bindings, stopping });
    const headers = { Connection: 'close' };
    if (new URL(request.url).pathname === '/healthz') return Response.json({ ok: true }, { headers });
    const message = `the server is ${stopping.aborted ? 'stopping' : 'starting'}. Nothing was done. Try again shortly.`;
    return Response.json({ error: { code: 'not_running', message } }, { status: 503, headers });
  }

  const respond = getRequestListener(
    (request, bindings) => {
      const answered = answer(request, bindings);
      const sent = untilSent(request, answered, bindings.outgoing).finally(() => running.delete(sent));
      running.add(sent);
      return answered;
    },
    // By default the adapter replaces the global Request and Response, which would affect users' tools in `dev`.
    { overrideGlobalObjects: false },
  );
  const server = createServer((request, response) => void respond(request, response));
  try {
    await once(server.listen(port, host), 'listening');
  } catch (cause) {
    const why = codeOf(cause) === 'EADDRINUSE' ? 'is in use' : `cannot be used (${messageOf(cause)})`;
    const message = `port ${port} on ${host} ${why}. Choose another with --port; 0 picks a free one.`;
    throw new LongwatchError('port_in_use', message, { cause });
  }
  return {
    url: `http://${host.includes(':') ? `[${host}]` : host}:${(server.address() as AddressInfo).port}`,
    serve: (ready) => void (app = ready),
    drain: () => stop.abort(),
    async close(graceMs = 1000) {
      stop.abort();
      await within(graceMs, () => Promise.all(running)).catch(() => {});
      const closed = new Promise((resolve) => server.close(resolve));
      server.closeAllConnections();
      await closed;
    },
  };
}

/** Aborts when the server starts to drain. A request that is being held open should then be answered. */
export function stoppingOf(c: Context): AbortSignal {
  return (c.env as { stopping: AbortSignal }).stopping;
}

/** Shutdown does not wait for log streams: they may never end, and their clients reconnect. */
async function untilSent({ method }: Request, answered: Promise<Response>, outgoing: EventEmitter): Promise<void> {
  const closed = new Promise((resolve) => outgoing.once('close', resolve));
  const response = await answered.catch(() => undefined);
  if (method !== 'GET' || !response?.headers.get('content-type')?.startsWith('text/event-stream')) await closed;
}
