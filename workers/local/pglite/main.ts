// A program that opens PGlite on a cluster's folder, creating the database if need be, and serves it on a port.
// Usage: pglite/main <folder> [port]. Without a port, it exits once the database exists.
//
// This folder is used instead of @electric-sql/pglite-socket, because version 0.3.4 fails our PGlite tests in these ways:
// - It accepts any password.
// - Connections share prepared statement names, so concurrent pools fail with "prepared statement already exists".
// - A notification does not reach a listener on another connection.
// - Connections share settings such as search_path, and any of them can set a timeout that ends the one session.
// - COPY FROM STDIN is accepted, and then fails with "unexpected EOF on client connection".
import { readFileSync } from 'node:fs';
import { createServer } from 'node:net';
import { join } from 'node:path';
import { PGlite } from '@electric-sql/pglite';
import { Backend } from './backend.js';
import { serveConnection } from './connection.js';

const [folder, port] = process.argv.slice(2);
if (!folder) throw new Error('Usage: pglite/main <folder> [port]');

const database = await PGlite.create(join(folder, 'data'));

async function exit(): Promise<never> {
  await database.close();
  process.exit(0);
}

if (!port) await exit();

const backend = await Backend.open(database);
const password = readFileSync(join(folder, 'password'), 'utf8').trim();
const server = createServer({ noDelay: true }, (socket) => void serveConnection(socket, backend, password));
server.listen(Number(port), '127.0.0.1');
process.once('SIGINT', () => void backend.close().then(exit));
