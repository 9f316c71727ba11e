import { mkdtemp, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { createClient, type Client } from '../client/index.js';
import { prepareConfig } from '../core/features.js';
import type { Config } from '../core/kernel/agents/definitions.js';
import { startLocalStack, type LocalStack } from '../workers/local/stack.js';
import { createLogger, installRuntime } from '../workers/kernel/logging.js';
import { startWorker, type RunningWorker } from '../workers/worker.js';

export interface TestStack {
  /** Acts as `admin`. */
  client: Client;
  temporalAddress: string;
  databaseUrl: string;
  /** Stops the worker and starts one with `config`, as a deploy does. Jobs and approvals carry over. */
  deploy(config: Config): Promise<void>;
  /** Stops everything and deletes its data. */
  stop(): Promise<void>;
}

/**
 * A real Temporal, a real Postgres and a worker, in a temporary folder. It ignores `DATABASE_URL` and `TEMPORAL_*`, so
 * a test cannot reach the servers that your shell points at.
 */
export async function startTestStack(config: Config): Promise<TestStack> {
  const env = Object.fromEntries(
    Object.entries(process.env).filter(([name]) => !/^(DATABASE_URL$|TEMPORAL_)/.test(name)),
  );
  prepareConfig(config, env);
  const logger = createLogger({ LONGWATCH_LOG_LEVEL: 'warn', ...env }, true);
  try {
    installRuntime(logger);
  } catch {
    // An earlier stack, or the test itself, has set Temporal's runtime up.
  }

  const dataDir = await mkdtemp(join(tmpdir(), 'longwatch-test-'));
  let [stack, worker, client]: [LocalStack?, RunningWorker?, Client?] = [];
  const stop = async () => {
    await Promise.allSettled([client?.close(), worker?.stop({ graceMs: 0 })]);
    await stack?.stop();
    await rm(dataDir, { recursive: true, force: true });
  };
  try {
    const progress = (line: string) => logger.warn(line);
    stack = await startLocalStack({ dataDir, env, ui: false, preferUsualPorts: false, progress });
    const servers = { temporalAddress: stack.temporalAddress, databaseUrl: stack.databaseUrl };
    const deploy = async (next: Config) => {
      await worker?.stop();
      worker = await startWorker(next, { ...servers, env, logger });
    };
    await deploy(config);
    client = createClient({ ...servers, env });
    return { client, ...servers, deploy, stop };
  } catch (error) {
    await stop();
    throw error;
  }
}
