import { availableParallelism } from 'node:os';
import { loadOptions } from 'mocha/lib/cli/options.cjs';
import { addChecks, runCleanups } from './cleanup.js';
import { startLanes, stopSharedServers } from './servers.js';

// Most tests start a worker of their own, and a worker's workflow thread takes half a second of CPU to start.
// This setting of Temporal's SDK runs workflows on the main thread instead. `cleanEnv` leaves it out, so
// a worker that a test starts as a child process has its thread, as in production.
process.env.TEMPORAL_DEBUG ??= 'true';

export const mochaHooks = { beforeEach: addChecks, afterEach: runCleanups, afterAll: stopSharedServers };

let stopLanes: (() => Promise<void>) | undefined;

export async function mochaGlobalSetup() {
  if (this.isParallelMode())
    stopLanes = await startLanes(loadOptions(process.argv.slice(2)).jobs ?? availableParallelism());
}

export async function mochaGlobalTeardown() {
  await stopLanes?.();
}
