import { once } from 'node:events';
import { connect, createServer, type Socket } from 'node:net';
import { afterTest } from './cleanup.js';

/** Stands between a process and one of the test's own servers, so that the test can take the server away. */
export async function tcpProxy(target: string) {
  const [host, port] = target.split(':');
  const sockets = new Set<Socket>();
  let isDown = false;
  let refused = 0;
  let unanswered: string | undefined;

  const server = createServer((near) => {
    if (isDown) return void (refused++, near.on('error', () => {}).resetAndDestroy());
    const far = connect(Number(port), host);
    for (const [from, to] of [
      [near, far],
      [far, near],
    ]) {
      sockets.add(from);
      from.on('error', () => {}).on('close', () => (sockets.delete(from), to.destroy()));
      from.pipe(to);
    }
    near.on('data', (sent) => {
      if (!unanswered || !sent.includes(unanswered)) return;
      unanswered = undefined;
      far
        .unpipe(near)
        .once('data', () => near.destroy())
        .resume();
    });
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const cut = () => ((isDown = true), sockets.forEach((socket) => socket.destroy()));
  afterTest(() => (cut(), server.close()));

  return {
    address: `127.0.0.1:${server.address().port}`,
    /** Open connections stay open, and carry nothing more. */
    stall: () => sockets.forEach((socket) => socket.unpipe()),
    cut,
    /** The next request that holds this text reaches the server. Its connection then closes in place of the answer. */
    loseAnswerTo: (text: string) => (unanswered = text),
    hasLostAnswer: () => unanswered === undefined,
    restore: () => (isDown = false),
    refused: () => refused,
    /** Carried so far, both ways, by the connections that are open. */
    bytes: () => [...sockets].reduce((sum, socket) => sum + socket.bytesRead, 0),
  };
}
