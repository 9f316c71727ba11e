import { setFlagsFromString } from 'node:v8';

/**
 * With plenty of memory, V8 lets a heap grow to four times its live size before collecting. A worker has two heaps.
 * The flag affects the whole process, so the CLI sets it and `startWorker` does not.
 */
export function keepHeapsSmall(): void {
  if (!process.execArgv.some((flag) => /^--heap.growing.percent/.test(flag)))
    setFlagsFromString('--heap-growing-percent=15');
}
