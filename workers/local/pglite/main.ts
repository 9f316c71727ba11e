// A program that opens PGlite on a cluster's folder, creating the database if need be, and serves it on a port.
// Usage: pglite/main <folder> [port]. Without a port, it exits once the database exists.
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
