import { runCleanups } from './cleanup.js';
import { startLanes, stopSharedServers } from './servers.js';

/**
 * A worker's workflow thread takes most of its half second to start, and Temporal's debug mode does without one. The tests of
 * the job loop, and workers in child processes, keep it, with its watch for deadlocks and stray rejections.
 */
function chooseWorkflowThread() {
  if (/test\/(jobs|replay|corpus)\//.test(this.currentTest.file)) delete process.env.TEMPORAL_DEBUG;
  else process.env.TEMPORAL_DEBUG = 'true';
}

export const mochaHooks = { beforeEach: chooseWorkflowThread, afterEach: runCleanups, afterAll: stopSharedServers };

let stopLanes: (() => Promise<void>) | undefined;

export async function mochaGlobalSetup() {
  if (this.isParallelMode()) stopLanes = await startLanes(3);
}

export async function mochaGlobalTeardown() {
  await stopLanes?.();
}
