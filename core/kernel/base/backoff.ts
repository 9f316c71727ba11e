// How long to wait after a failure, and the loop that waits and tries again.

export interface Backoff {
  /** The delay after the first failure. */
  firstMs: number;
  /** Each delay is this many times the one before. The default is 2. */
  factor?: number;
  maxMs?: number;
  /** Up to this share of a delay, from 0 to 1, is taken off at random, so that callers that failed together retry apart. */
  jitter?: number;
}

/** The delay after `failures` in a row. For example, `{ firstMs: 1000, maxMs: 5000 }` gives 1, 2, 4, 5 and 5 seconds. */
export function backoffMs(backoff: Backoff, failures: number, random = Math.random()): number {
  const { firstMs, factor = 2, maxMs = Infinity, jitter = 0 } = backoff;
  // The exponent is capped because 0 times Infinity is NaN.
  return Math.min(firstMs * factor ** Math.min(failures - 1, 64), maxMs) * (1 - jitter * random);
}

/** Runs `work` until it succeeds. After each failure, `nextDelayMs` gives the time to wait, or undefined to throw the error. */
export async function retry<T>(
  work: () => Promise<T>,
  nextDelayMs: (error: unknown, failures: number) => number | undefined,
  wait: (ms: number, error: unknown) => Promise<void> = (ms) => new Promise((resolve) => setTimeout(resolve, ms)),
): Promise<T> {
  for (let failures = 1; ; failures++) {
    try {
      return await work();
    } catch (error) {
      const delayMs = nextDelayMs(error, failures);
      if (delayMs === undefined) throw error;
      await wait(delayMs, error);
    }
  }
}
