import { once } from 'node:events';
import { createServer, type AddressInfo } from 'node:net';
import { afterTest } from './cleanup.js';

export async function heldPort() {
  const server = createServer();
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const release = () => new Promise((resolve) => server.close(resolve));
  afterTest(release);
  return { port: (server.address() as AddressInfo).port, release };
}

/** A loopback address on which nothing listens. */
export async function deadAddress() {
  const { port, release } = await heldPort();
  await release();
  return `127.0.0.1:${port}`;
}
