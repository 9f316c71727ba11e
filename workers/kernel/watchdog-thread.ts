// The thread that kills a process whose event loop is blocked. It counts its own timer's ticks, and not the time that
// has passed, so that a machine's sleep does not look like a block.
import { writeSync } from 'node:fs';
import { workerData } from 'node:worker_threads';

export interface Watch {
  /** The ticks since the main thread last set this to zero. */
  missed: Int32Array;
  limit: number;
  everyMs: number;
}

const { missed, limit, everyMs } = workerData as Watch;

setInterval(() => {
  if (Atomics.add(missed, 0, 1) < limit) return;
  const what = `the event loop has been blocked for ${(limit * everyMs) / 1000} s, so the worker is killed.`;
  try {
    // The logger and `process.stderr` both need the main thread.
    writeSync(2, `worker_blocked: ${what} Look for an endless loop or a synchronous call in your functions.\n`);
  } finally {
    process.kill(process.pid, 'SIGKILL');
  }
}, everyMs);
