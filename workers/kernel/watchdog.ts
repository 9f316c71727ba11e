// A process whose event loop is blocked for good never exits, so nothing would restart it. A second thread ends it.
import inspector from 'node:inspector';
import { Worker } from 'node:worker_threads';
import type { Watch } from './watchdog-thread.js';

/** Long enough that a slow synchronous call still finishes: five minutes by default. */
const HEARTBEAT_TIMEOUTS = 30;

/** Kills the process once its event loop has been blocked for too long. Use it only in processes that Longwatch owns. */
export function killIfBlocked(heartbeatMs: number): void {
  // A breakpoint blocks the event loop too.
  if (inspector.url()) return;
  const watch: Watch = {
    missed: new Int32Array(new SharedArrayBuffer(4)),
    limit: HEARTBEAT_TIMEOUTS,
    everyMs: heartbeatMs,
  };
  setInterval(() => Atomics.store(watch.missed, 0, 0), heartbeatMs).unref();
  // Empty `execArgv` and `env` keep the user's `--import` and NODE_OPTIONS from loading code into that thread.
  new Worker(new URL('./watchdog-thread.js', import.meta.url), { workerData: watch, execArgv: [], env: {} }).unref();
}
