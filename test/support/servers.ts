import { mkdtemp, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { openBackend } from '../../client/backend.js';
import { createClient } from '../../client/index.js';
import { startLocalStack } from '../../workers/local/stack.js';
import { createLogger, installRuntime } from '../../workers/logging.js';

/** This process's environment, less whatever would aim a test at someone's real servers or models. */
export const cleanEnv = Object.fromEntries(
  Object.entries(process.env).filter(
    ([name]) => !/^(DATABASE_URL$|(TEMPORAL|LONGWATCH|ANTHROPIC|OPENAI|GOOGLE_GENERATIVE_AI|OLLAMA)_)/.test(name),
  ),
);

export const logger = createLogger({ LONGWATCH_LOG_LEVEL: process.env.LONGWATCH_LOG_LEVEL ?? 'silent' }, true);
installRuntime(logger);

let shared: ReturnType<typeof start> | undefined;
let hasty: typeof shared;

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
  const backend = await openBackend({ env });
  return { dataDir, stack, env, backend, db: backend.db, temporal: backend.temporal, client: createClient({ env }) };
}

/** The one real Temporal and Postgres that tests share. Each test has a task queue of its own on them. */
export function sharedServers() {
  return (shared ??= start());
}

/** The shared Postgres, with a second Temporal that suggests continuing as new once a history has 50 events. */
export async function hastyServers() {
  const { DATABASE_URL } = (await sharedServers()).env;
  return (hasty ??= start(['--dynamic-config-value', 'limit.historyCount.suggestContinueAsNew=50'], { DATABASE_URL }));
}

export async function stopSharedServers() {
  for (const servers of [hasty, shared].filter(Boolean)) {
    const { dataDir, stack, backend, client } = await servers;
    await Promise.all([client.close(), backend.close()]);
    await stack.stop();
    await rm(dataDir, { recursive: true, force: true });
  }
}
