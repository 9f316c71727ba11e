import { mkdtemp, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { Client, Connection, makeGrpcRetryInterceptor } from '@temporalio/client';
import { createClient } from '../../client/index.js';
import { withDatabase } from '../../client/kernel/base/database.js';
import { startLocalStack } from '../../workers/local/stack.js';
import { createLogger, installRuntime } from '../../workers/kernel/logging.js';
import { connect } from '../../client/index.js';

const REAL_SERVICES = /^(DATABASE_URL$|(OTEL|TEMPORAL|LONGWATCH|ANTHROPIC|OPENAI|GOOGLE_GENERATIVE_AI|OLLAMA)_)/;
const TERMINAL_SETTINGS = /^(CI|TERM|COLORTERM|NO_COLOR|FORCE_COLOR|NODE_DISABLE_COLORS)$/;

/**
 * The environment for commands that tests start. It leaves out the variables that point to real servers or models,
 * and those that turn colours on or off, so that a command prints the same on every machine.
 */
export const cleanEnv = Object.fromEntries(
  Object.entries(process.env).filter(([name]) => !REAL_SERVICES.test(name) && !TERMINAL_SETTINGS.test(name)),
);

export const logger = createLogger({ LONGWATCH_LOG_LEVEL: process.env.LONGWATCH_LOG_LEVEL ?? 'silent' }, true);
installRuntime(logger);

const RESOURCE_EXHAUSTED = 8;

let shared: ReturnType<typeof start> | undefined;
let hasty: typeof shared;

/** What a test reaches the servers through. `temporal` is for its own calls, and waits its turn when Temporal is busy. */
export async function connectTo(env: NodeJS.ProcessEnv) {
  const backend = await connect({ env });
  const client = createClient({ env });
  const whileBusy = makeGrpcRetryInterceptor({
    retryableDecider: (attempt, { code }) => code === RESOURCE_EXHAUSTED && attempt < 200,
    delayFunction: () => 20 + Math.random() * 80,
  });
  const connection = Connection.lazy({ ...backend.settings.connection, interceptors: [whileBusy] });
  return {
    env,
    backend,
    db: backend.db,
    client,
    temporal: new Client({ connection, namespace: backend.settings.namespace }),
    disconnect: () => Promise.all([client.close(), backend.close(), connection.close()]),
  };
}

async function start(temporalArgs?: string[], given = {}) {
  const dataDir = await mkdtemp(join(tmpdir(), 'longwatch-test-'));
  const stack = await startLocalStack({
    dataDir,
    env: { ...cleanEnv, ...given },
    temporalArgs,
    ui: false,
    preferUsualPorts: false,
    progress: console.error,
  });
  const env = { ...cleanEnv, DATABASE_URL: stack.databaseUrl, TEMPORAL_ADDRESS: stack.temporalAddress };
  return { dataDir, stack, ...(await connectTo(env)) };
}

/**
 * For a run of several test files at a time. They share one Temporal, but each lane has its own Postgres, because tests
 * reuse agents' names and PGlite has only one database. Mocha's workers find them through the environment.
 */
export async function startLanes(count: number) {
  const first = await start();
  const others = Array.from({ length: count - 1 }, () => start([], { TEMPORAL_ADDRESS: first.env.TEMPORAL_ADDRESS }));
  const lanes = [first, ...(await Promise.all(others))];
  process.env.TEST_LANES = JSON.stringify(
    lanes.map(({ env: { DATABASE_URL, TEMPORAL_ADDRESS } }) => ({ DATABASE_URL, TEMPORAL_ADDRESS })),
  );
  return async () => {
    for (const lane of lanes.toReversed()) await stop(lane);
  };
}

/** The real Temporal and Postgres that a file's tests share. Each test has a task queue of its own on them. */
export function sharedServers() {
  return (shared ??= startOnLane());
}

/**
 * A lane is the servers of one of Mocha's parallel processes. The order of its test files differs from run to run, so
 * this empties the database first, and no file sees another's rows.
 */
async function startOnLane() {
  const lanes = JSON.parse(process.env.TEST_LANES ?? '[]');
  const lane = lanes[Number(process.env.MOCHA_WORKER_ID ?? 0) % lanes.length];
  if (lane) await withDatabase({ databaseUrl: lane.DATABASE_URL }, (db) => db`drop schema if exists longwatch cascade`);
  return start([], lane);
}

/** The shared Postgres, with a second Temporal that suggests continuing as new once a history has 50 events. */
export async function hastyServers() {
  const { DATABASE_URL } = (await sharedServers()).env;
  return (hasty ??= start(['--dynamic-config-value', 'limit.historyCount.suggestContinueAsNew=50'], { DATABASE_URL }));
}

async function stop({ dataDir, stack, disconnect }: Awaited<ReturnType<typeof start>>) {
  await disconnect();
  await stack.stop();
  await rm(dataDir, { recursive: true, force: true });
}

/** Stops what this process started. A lane's servers outlive its test files. */
export async function stopSharedServers() {
  const started = [hasty, shared].filter(Boolean);
  hasty = shared = undefined;
  for (const servers of started) await stop(await servers);
}
