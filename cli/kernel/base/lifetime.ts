import { GRACE_MS } from '../../../core/kernel/base/timeouts.js';
import { printErr } from './output.js';

/** `graceMs` is what remains of the grace period, which all closers share. */
type Closer = (graceMs: number) => Promise<unknown>;

export interface Lifetime {
  /** Registers something to close at the end. The last one registered closes first. */
  onStop(close: Closer): void;
  /** Ends the process with an error when `ended` settles, unless it is stopping anyway. */
  dependOn(ended: Promise<unknown>): void;
  /** Stops as a signal would, with this grace period. */
  stop(graceMs: number): void;
  /** Stops as a signal would, but ends the process with this error, even if it was stopping anyway. */
  fail(error: Error): void;
}

/** Runs a server until Ctrl-C, SIGTERM or a failure. Then it closes all that was opened, even after a failed start. */
export async function runUntilStopped(
  { grace = GRACE_MS }: { grace?: number },
  start: (lifetime: Lifetime) => Promise<void>,
): Promise<void> {
  const closers: Closer[] = [];
  let [finish, fail] = [() => {}, (_error: unknown) => {}];
  const over = new Promise<void>((resolve, reject) => ([finish, fail] = [resolve, reject]));
  over.catch(() => {});

  let failure: Error | undefined;
  let askedAt: number | undefined;
  let isStarting = true;
  for (const signal of ['SIGINT', 'SIGTERM', 'SIGHUP']) {
    process.on(signal, () => {
      // Under npm, one Ctrl-C arrives twice: from the terminal, and passed on by npm.
      const isSecondSignal = askedAt !== undefined && Date.now() - askedAt > 500;
      if (isStarting || isSecondSignal) process.exit(130);
      if (askedAt === undefined)
        printErr(`Stopping. Running calls get ${grace / 1000} seconds to finish; Ctrl-C again stops at once.`);
      askedAt ??= Date.now();
      finish();
    });
  }
  try {
    await start({
      onStop: (close) => closers.unshift(close),
      dependOn: (ended) => void ended.then(fail, fail),
      stop(graceMs) {
        grace = graceMs;
        finish();
      },
      fail(error) {
        failure ??= error;
        finish();
      },
    });
    isStarting = false;
    await over;
  } finally {
    const deadline = performance.now() + grace;
    for (const close of closers) await close(Math.max(0, deadline - performance.now())).catch(() => {});
  }
  if (failure) throw failure;
}
