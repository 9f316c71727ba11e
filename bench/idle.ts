// What an idle worker and API cost Postgres, in transactions a second as pg_stat_database counts them.
import { setTimeout as sleep } from 'node:timers/promises';
import postgres from 'postgres';
import { findProgram, startPgBouncer } from '../test/support/pgbouncer.js';
import { report } from './report.js';
import type { Dev } from './stack.js';

const TARGET = 3;
const AGENTS = 200;
const USERS = 20;
const JOBS_PER_USER = 10;
/** A connection that goes idle can take ten seconds to report its last transactions, such as those of the set-up. */
const SETTLE_MS = 12_000;
const WINDOW_MS = 30_000;

interface User {
  id: string;
  token: string;
}

interface Owner {
  token: string;
  jobs: string[];
}

export async function benchIdle(dev: Dev): Promise<void> {
  const [server] = await dev.sql<{ version: string }[]>`select version()`;
  if (/emscripten|emcc|pglite/i.test(server?.version ?? '')) return console.log('skipped: --idle needs real Postgres');
  const watchers = `${USERS * JOBS_PER_USER} watchers of parked jobs`;

  await withWorkerAndApi(dev, 1, dev.databaseUrl, () => measure(dev, '1 agent'));
  const users = await addUsers(dev);
  const owners = await withWorkerAndApi(dev, AGENTS, dev.databaseUrl, async (url) => {
    await measure(dev, `${AGENTS} agents`);
    const parked = await parkJobs(dev, users);
    await whileWatching(url, parked, () => measure(dev, `${AGENTS} agents and ${watchers}`));
    return parked;
  });

  const pgbouncer = findProgram('pgbouncer');
  if (!pgbouncer) return console.log('skipped: the measurement without NOTIFY needs pgbouncer');
  const pooler = await startPgBouncer(pgbouncer, dev.databaseUrl);
  await withWorkerAndApi(dev, AGENTS, pooler.url, (url) =>
    whileWatching(url, owners, () => measure(dev, `${AGENTS} agents and ${watchers}, without NOTIFY`)),
  ).finally(() => pooler.stop());
}

async function measure({ databaseUrl }: Dev, what: string): Promise<void> {
  // The statistics are read from another database, so that reading them is not counted.
  const url = new URL(databaseUrl);
  const name = url.pathname.slice(1);
  url.pathname = 'template1';
  const sql = postgres(url.href, { max: 1 });
  async function countAfter(ms: number) {
    await sleep(ms);
    const [row] = await sql<{ count: string }[]>`
      select xact_commit + xact_rollback as count from pg_stat_database where datname = ${name}`;
    return { count: Number(row?.count), at: performance.now() };
  }
  try {
    const [first, last] = [await countAfter(SETTLE_MS), await countAfter(WINDOW_MS)];
    const [count, seconds] = [last.count - first.count, (last.at - first.at) / 1000];
    report(`idle with ${what}, transactions a second`, count / seconds, TARGET, `${count} in ${seconds.toFixed(0)} s`);
  } finally {
    await sql.end();
  }
}

/** Runs `longwatch worker` and `longwatch serve` for as long as `work` takes, and gives it the API's URL. */
async function withWorkerAndApi<T>(dev: Dev, agents: number, databaseUrl: string, work: (url: string) => Promise<T>) {
  const env = { AGENTS: String(agents), DATABASE_URL: databaseUrl, TEMPORAL_ADDRESS: dev.temporalAddress };
  const [worker, api] = await Promise.all([
    dev.start(['worker', '--config', 'bench/idle.config.ts'], env),
    dev.start(['serve', '--port', '0'], env),
  ]);
  try {
    await waitForFirstSweeps(dev);
    return await work((JSON.parse(api.line) as { url: string }).url);
  } finally {
    await Promise.all([worker.stop(), api.stop()]);
  }
}

/** A new agent asks at once whether each user has work. That is not idleness, so wait until those sweeps have ended. */
async function waitForFirstSweeps({ sql }: Dev): Promise<void> {
  let before: string | undefined;
  for (const deadline = Date.now() + 180_000; Date.now() < deadline; await sleep(3000)) {
    const [row] = await sql<{ version: string }[]>`
      select coalesce(sum(xmin::text::bigint), 0) as version from longwatch.pass_states`;
    if (row?.version === before) return;
    before = row?.version;
  }
  throw new Error("the agents' first sweeps did not end");
}

function addUsers({ client }: Dev): Promise<User[]> {
  return Promise.all(Array.from({ length: USERS }, (_, n) => client.createUser({ id: `watcher${n}`, role: 'member' })));
}

async function parkJobs({ client }: Dev, users: User[]): Promise<Owner[]> {
  const owners: Owner[] = [];
  for (const { id, token } of users) {
    const park = async () => {
      const job = await client.as(id).startJob({ agent: 'idler0', prompt: 'Go.' });
      const { status } = await client.as(id).waitForJob(job.id, { orParked: true });
      if (status !== 'waiting') throw new Error(`${job.id} did not park: it is ${status}`);
      return job.id;
    };
    owners.push({ token, jobs: await Promise.all(Array.from({ length: JOBS_PER_USER }, park)) });
  }
  return owners;
}

/** Follows each job's live log while `work` runs, half of them with a token and half with a console session. */
async function whileWatching(url: string, owners: Owner[], work: () => Promise<void>): Promise<void> {
  const streams: AbortController[] = [];
  let closed = 0;
  try {
    for (const { token, jobs } of owners) {
      const cookie = await signIn(url, token);
      for (const [n, id] of jobs.entries()) {
        const stream = new AbortController();
        streams.push(stream);
        const headers = new Headers(n % 2 === 0 ? { authorization: `Bearer ${token}` } : { cookie });
        headers.set('accept', 'text/event-stream');
        const { body, status } = await fetch(`${url}/api/jobs/${id}/log`, { headers, signal: stream.signal });
        if (status !== 200 || !body) throw new Error(`the live log of ${id} gave ${status}`);
        const count = () => closed++;
        body.pipeTo(new WritableStream()).then(count, count);
      }
    }
    await work();
    if (closed > 0) throw new Error(`${closed} live logs closed during the measurement`);
  } finally {
    for (const stream of streams) stream.abort();
  }
}

/** Returns the session's cookie. */
async function signIn(url: string, token: string): Promise<string> {
  const body = JSON.stringify({ token });
  const response = await fetch(`${url}/api/session`, { method: 'POST', headers: { origin: url }, body });
  const cookie = response.headers.get('set-cookie')?.split(';')[0];
  if (!cookie) throw new Error(`signing in gave ${response.status}: ${await response.text()}`);
  return cookie;
}
