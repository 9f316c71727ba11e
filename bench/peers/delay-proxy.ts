// A process that forwards TCP connections to one of the benchmark's own servers, and makes each round trip longer.
import { once } from 'node:events';
import { connect, createServer, type AddressInfo, type Socket } from 'node:net';

const target = new URL(`tcp://${process.argv[2]}`);
const delayMs = Number(process.argv[3]);

/** What waits to be sent, oldest first. `null` ends the connection. */
const held: { to: Socket; chunk: Buffer | null; since: number }[] = [];
const total = { chunks: 0, ms: 0 };

function hold(to: Socket, chunk: Buffer | null): void {
  if (held.push({ to, chunk, since: performance.now() }) === 1) setTimeout(release, delayMs);
}

/** Timers count whole milliseconds and can fire early, so the clock decides what is due. */
function release(): void {
  for (let [next] = held; next; [next] = held) {
    const waited = performance.now() - next.since;
    if (waited < delayMs) return void setTimeout(release, delayMs - waited);
    held.shift();
    if (next.chunk) next.to.write(next.chunk);
    else next.to.end();
    total.chunks++;
    total.ms += waited;
  }
}

// Replies wait for the whole delay. A client cannot tell that from half each way, and one timer errs less than two.
const server = createServer({ noDelay: true }, (near) => {
  const far = connect({ host: target.hostname, port: Number(target.port), noDelay: true });
  near.on('error', () => far.destroy()).pipe(far);
  far.on('error', () => near.destroy());
  far.on('data', (chunk: Buffer) => hold(near, chunk)).on('end', () => hold(near, null));
});
await once(server.listen(0, '127.0.0.1'), 'listening');

process.on('message', () => process.send?.(total.ms / total.chunks));
process.on('disconnect', () => process.exit());
process.send?.((server.address() as AddressInfo).port);
