import { setFlagsFromString } from 'node:v8';
import { runInNewContext } from 'node:vm';

/**
 * With plenty of memory, V8 lets a heap grow to four times its live size before collecting. A worker has two heaps.
 * The flag affects the whole process, so the CLI sets it and `startWorker` does not.
 */
export function keepHeapsSmall(): void {
  if (process.execArgv.some((flag) => /^--heap.growing.percent/.test(flag))) return;
  setFlagsFromString('--heap-growing-percent=15');
  // V8 sets the next limit at each full collection. Without one now, the limit set while modules loaded would still apply.
  collectGarbage();
}

function collectGarbage(): void {
  setFlagsFromString('--expose-gc');
  runInNewContext('gc()');
  setFlagsFromString('--no-expose-gc');
}
