import { setFlagsFromString } from 'node:v8';

/**
 * Where memory is plentiful, V8 lets a heap grow to four times what is live before it collects, and a worker has two heaps.
 * The flag holds for the whole process, so only the commands set it, and not `startWorker`.
 */
export function keepHeapsSmall(): void {
  if (!process.execArgv.some((flag) => /^--heap.growing.percent/.test(flag)))
    setFlagsFromString('--heap-growing-percent=15');
}
