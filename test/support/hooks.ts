import { addChecks, runCleanups } from './cleanup.js';
import { startLanes, stopSharedServers } from './servers.js';

export const mochaHooks = { beforeEach: addChecks, afterEach: runCleanups, afterAll: stopSharedServers };

let stopLanes: (() => Promise<void>) | undefined;

export async function mochaGlobalSetup() {
  if (this.isParallelMode()) stopLanes = await startLanes(3);
}

export async function mochaGlobalTeardown() {
  await stopLanes?.();
}
