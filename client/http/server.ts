import { once } from 'node:events';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { getRequestListener } from '@hono/node-server';
import { codeOf, LongwatchError, messageOf } from '../../core/errors.js';
import type { App } from './app.js';

export const USUAL_PORT = 7411;

export interface HttpServer {
  url: string;
  /** Until this is called, requests get a 503. */
  serve(app: App): void;
  close(): Promise<void>;
}

/** Takes the port at once, so that a clash is reported before anything slow has started. */
export async function listen(host: string, port: number): Promise<HttpServer> {
  let app: App | undefined;
  const starting = () =>
    Response.json(
      { error: { code: 'not_running', message: 'the server is starting. Try again shortly.' } },
      { status: 503 },
    );
  // The adapter would replace the global Request and Response, under the feet of users' tools in `dev`.
  const respond = getRequestListener((request) => app?.fetch(request) ?? starting(), { overrideGlobalObjects: false });
  const server = createServer((request, response) => void respond(request, response));
  try {
    await once(server.listen(port, host), 'listening');
  } catch (cause) {
    const why = codeOf(cause) === 'EADDRINUSE' ? 'is in use' : `cannot be used (${messageOf(cause)})`;
    throw new LongwatchError(
      'port_in_use',
      `port ${port} on ${host} ${why}. Choose another with --port; 0 picks a free one.`,
      { cause },
    );
  }
  return {
    url: `http://${host.includes(':') ? `[${host}]` : host}:${(server.address() as AddressInfo).port}`,
    serve: (ready) => void (app = ready),
    async close() {
      // Live logs never end by themselves; their readers resume elsewhere.
      const cutOff = setTimeout(() => server.closeAllConnections(), 1000);
      await new Promise((resolve) => server.close(resolve));
      clearTimeout(cutOff);
    },
  };
}
