import { once } from 'node:events';
import { createServer, type IncomingMessage, type ServerResponse } from 'node:http';
import type { AddressInfo } from 'node:net';
import { Readable } from 'node:stream';
import { pipeline } from 'node:stream/promises';
import { setTimeout as sleep } from 'node:timers/promises';
import { afterTest } from './cleanup.js';

export const MEBIBYTE = 'x'.repeat(1024 * 1024);

/** Never ends, but stalls after 100 pieces, so that a reader with no limit hangs and does not fill the memory. */
export async function* endlessly(piece: string, opening = '') {
  yield opening;
  for (let n = 0; n < 100; n++) yield piece;
  await new Promise(() => {});
}

/** Writes the pieces as fast as the other side reads them. Resolves when they end, or when it hangs up. */
export function pour(response: ServerResponse, pieces: Iterable<string> | AsyncIterable<string>, status = 200) {
  response.writeHead(status, { 'content-type': 'text/event-stream' });
  return pipeline(Readable.from(pieces, { objectMode: false }), response).catch(() => {});
}

/** A loopback server, which is closed after the test. Gives its URL. */
export async function loopbackServer(serve: (request: IncomingMessage, response: ServerResponse) => unknown) {
  const server = createServer((request, response) => void serve(request, response));
  await once(server.listen(0, '127.0.0.1'), 'listening');
  afterTest(() => new Promise((resolve) => server.close(resolve).closeAllConnections()));
  return `http://127.0.0.1:${(server.address() as AddressInfo).port}`;
}

/** A scripted model object that ignores its abort signal, and streams `event` for ever with `gapMs` between two. */
export function endlessModel(
  event = (_n: number): object => ({ type: 'text-delta', id: 'a', delta: 'word ' }),
  gapMs = 20,
) {
  const state = { calls: 0, cancelled: 0 };
  async function* events() {
    try {
      for (let n = 0; ; n++) {
        yield event(n);
        if (gapMs > 0) await sleep(gapMs, undefined, { ref: false });
      }
    } finally {
      state.cancelled++;
    }
  }
  const doStream = async () => (state.calls++, { stream: ReadableStream.from(events()) });
  return { state, model: { specificationVersion: 'v3', provider: 'scripted', modelId: 'endless', doStream } };
}
