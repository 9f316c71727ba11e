// What becomes of an error that a step did not expect: wait it out, try again a few times, or fail.
import { setTimeout as sleep } from 'node:timers/promises';
import { codeOf, LongwatchError } from '../../../core/kernel/base/errors.js';
import { isRecord } from '../../../core/kernel/base/json.js';
import { isTransient } from '../../../store/kernel/base/database.js';

const DELAYS_MS = [500, 2500];
/** The worker's machine is out of open files, processes, memory or disk. */
const SHORTAGES = new Set(['EMFILE', 'ENFILE', 'EAGAIN', 'ENOMEM', 'ENOSPC']);
/** INVALID_ARGUMENT, ALREADY_EXISTS, OUT_OF_RANGE and UNIMPLEMENTED: Temporal is there, and will never take this request. */
const LASTING_GRPC_CODES = new Set<unknown>([3, 6, 11, 12]);

/** A step waits out an outage, however long it lasts. */
export function isOutage(error: unknown): boolean {
  if (error instanceof LongwatchError && error.code === 'temporal_unreachable')
    return !(isRecord(error.cause) && LASTING_GRPC_CODES.has(error.cause.code));
  if (error instanceof LongwatchError) return error.code === 'database_unreachable';
  return isTransient(error) || SHORTAGES.has(String(codeOf(error)));
}

/** Errors from Postgres, its driver and the operating system have a code. Any other is a bug, and would only recur. */
function mayPass(error: unknown): boolean {
  if (error instanceof LongwatchError || error instanceof TypeError || error instanceof RangeError) return false;
  return typeof codeOf(error) === 'string' && !isOutage(error);
}

/**
 * Runs `work` up to three times while it fails with an error that is no known outage, but may pass. The last error is
 * wrapped in one without a code, so that an enclosing call does not multiply the tries.
 */
export async function withBriefRetries<T>(
  work: () => Promise<T>,
  wait: (ms: number, error: unknown) => Promise<void> = (ms) => sleep(ms),
): Promise<T> {
  for (const delays = [...DELAYS_MS]; ;) {
    try {
      return await work();
    } catch (cause) {
      if (!mayPass(cause)) throw cause;
      const delay = delays.shift();
      if (delay === undefined) throw new Error(`failed ${DELAYS_MS.length + 1} times in a row`, { cause });
      await wait(delay, cause);
    }
  }
}
