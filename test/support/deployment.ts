import { execFileSync } from 'node:child_process';
import { once } from 'node:events';
import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { connect, createServer } from 'node:net';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { connectDatabase, openDatabase } from '../../store/kernel/base/database.js';
import { startLocalStack } from '../../workers/local/stack.js';
import { afterTest } from './cleanup.js';
import { uniqueName } from './longwatch.js';
import { findProgram, startPgBouncer } from './pgbouncer.js';
import { cleanEnv, connectTo, sharedServers } from './servers.js';
import { until } from './until.js';
import { skipWithout } from './skip.js';

/** A program's path. Without it, the test or suite is skipped. */
export function need(context: Mocha.Context, program: 'openssl' | 'pgbouncer') {
  return findProgram(program) ?? skipWithout(context, program);
}

/** Gives the suite a Postgres server of its own. PGlite has no TLS, second database or concurrent transactions. */
export function ownPostgres() {
  let dataDir, stack, admin;
  before(async function () {
    const { TEMPORAL_ADDRESS } = (await sharedServers()).env;
    dataDir = mkdtempSync(join(tmpdir(), 'longwatch-test-'));
    stack = await startLocalStack({ dataDir, env: { ...cleanEnv, TEMPORAL_ADDRESS }, preferUsualPorts: false });
    if (stack.postgres === 'pglite') skipWithout(this, 'postgres');
    admin = openDatabase(stack.databaseUrl);
  });
  after(async () => {
    await admin?.end();
    await stack?.stop();
    if (dataDir) rmSync(dataDir, { recursive: true, force: true });
  });
  return {
    dataFolder: () => join(dataDir, 'postgres', 'data'),
    emptyDatabase: async () => (await createDatabase(admin, stack.databaseUrl)).url,
  };
}

async function createDatabase(admin, serverUrl: string) {
  const name = uniqueName();
  await admin`create database ${admin(name)}`;
  return { name, url: changed(serverUrl, { pathname: name }) };
}

/** An empty database on the shared Postgres, which is dropped after the test. PGlite cannot make one. */
export async function newDatabase() {
  const { db, env } = await sharedServers();
  const database = await createDatabase(db, env.DATABASE_URL);
  afterTest(() => db`drop database ${db(database.name)} with (force)`);
  return database;
}

export const changed = (url: string, parts: Partial<URL>) => Object.assign(new URL(url), parts).href;

export function pool(...args: Parameters<typeof openDatabase>) {
  const db = openDatabase(...args);
  afterTest(() => db.end({ timeout: 0 }));
  return db;
}

/** As `pool`, with the settings that suit whatever answers at the URL. */
export async function connectedPool(...args: Parameters<typeof openDatabase>) {
  const db = await connectDatabase(...args);
  afterTest(() => db.end({ timeout: 0 }));
  return db;
}

/** For `installation` and `desk`: the shared servers, but for what these variables say. */
export const serversAt = (variables: object) => async () => {
  const shared = await sharedServers();
  const own = await connectTo({ ...shared.env, ...variables });
  afterTest(own.disconnect);
  return { ...shared, ...own };
};

/** A new namespace on the shared Temporal. It has no search attributes. */
export async function newNamespace() {
  const { workflowService } = (await sharedServers()).temporal;
  const namespace = uniqueName('tenant');
  await workflowService.registerNamespace({ namespace, workflowExecutionRetentionPeriod: { seconds: 86_400 } });
  await until(() => workflowService.countWorkflowExecutions({ namespace }).catch(() => false));
  return namespace;
}

/** Starts PgBouncer for this test, and gives the URL through it. */
export async function pgbouncer(program: string, databaseUrl: string) {
  const { url, stop } = await startPgBouncer(program, databaseUrl);
  afterTest(stop);
  return url;
}

/** A way to Postgres on which the connections that are open can stop carrying its answers. */
export async function unreliableLink(url: string) {
  const { hostname, port } = new URL(url);
  const links = [];
  const server = createServer((near) => {
    const far = connect(Number(port), hostname);
    for (const socket of [near, far]) socket.on('error', () => {});
    links.push({ near, far });
    near.pipe(far).pipe(near);
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  afterTest(() => (links.forEach(({ near, far }) => (near.destroy(), far.destroy())), server.close()));
  return {
    url: changed(url, { port: String(server.address().port) }),
    deafen: () => links.forEach(({ far }) => far.unpipe()),
  };
}

/** Makes, in `folder`, a CA with a certificate for a server at localhost and one for a client, and an unrelated CA. */
function makeCertificates(openssl: string, folder: string) {
  const run = (command: string) => execFileSync(openssl, command.split(' '), { cwd: folder, stdio: 'pipe' });
  writeFileSync(
    join(folder, 'x.cnf'),
    `[req]\ndistinguished_name=dn\n[dn]\n[ca]\nbasicConstraints=critical,CA:true\n[leaf]\nsubjectAltName=DNS:localhost\n`,
  );
  const request = (name) => `req -config x.cnf -newkey rsa:2048 -nodes -subj /CN=${name} -keyout ${name}.key`;
  for (const name of ['ca', 'stranger']) run(`${request(name)} -x509 -sha256 -days 2 -extensions ca -out ${name}.crt`);
  for (const [serial, name] of ['server', 'client'].entries()) {
    run(`${request(name)} -out ${name}.csr`);
    const signer = `-CA ca.crt -CAkey ca.key -set_serial ${serial + 1}`;
    run(`x509 -req -in ${name}.csr ${signer} -sha256 -days 2 -extfile x.cnf -extensions leaf -out ${name}.crt`);
  }
}

/** Gives the suite its certificates, as a way to name their files. */
export function ownCertificates() {
  let folder;
  before(function () {
    const openssl = need(this, 'openssl');
    folder = mkdtempSync(join(tmpdir(), 'longwatch-test-'));
    makeCertificates(openssl, folder);
  });
  after(() => folder && rmSync(folder, { recursive: true, force: true }));
  return (name: string) => join(folder, name);
}
