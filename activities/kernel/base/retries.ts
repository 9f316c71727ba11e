// Classifies an activity's unexpected errors: wait out an outage, retry a few times, or fail.
import { codeOf, LongwatchError } from '../../../core/kernel/base/errors.js';
import { isRecord } from '../../../core/kernel/base/json.js';
import { backoffMs, retry } from '../../../core/kernel/base/backoff.js';
import { isTransient } from '../../../store/kernel/base/database.js';

const TRIES = 3;
const BACKOFF = { firstMs: 500, factor: 5 };
/** The worker's machine is out of open files, processes, memory or disk. */
const SHORTAGES = new Set(['EMFILE', 'ENFILE', 'EAGAIN', 'ENOMEM', 'ENOSPC']);
/** INVALID_ARGUMENT, ALREADY_EXISTS, OUT_OF_RANGE and UNIMPLEMENTED: Temporal is up, but will never accept this request. */
const PERMANENT_GRPC_CODES = new Set<unknown>([3, 6, 11, 12]);
/** The last two also end when an operator acts. */
const OUTAGES = new Set(['database_unreachable', 'restore_unfinished', 'wrong_namespace']);

/** Activities retry through an outage, however long it lasts. */
export function isOutage(error: unknown): boolean {
  if (error instanceof LongwatchError && error.code === 'temporal_unreachable')
    return !(isRecord(error.cause) && PERMANENT_GRPC_CODES.has(error.cause.code));
  if (error instanceof LongwatchError) return OUTAGES.has(error.code);
  return isTransient(error) || SHORTAGES.has(String(codeOf(error)));
}

/** Errors from Postgres, its driver and the operating system have a code. Any other is a bug, and would only recur. */
function mayBeTransient(error: unknown): boolean {
  if (error instanceof LongwatchError || error instanceof TypeError || error instanceof RangeError) return false;
  return typeof codeOf(error) === 'string' && !isOutage(error);
}

/**
 * Runs `work` up to three times if it fails with an error that may be transient, but is not a known outage. The last error
 * is wrapped in one without a code, so that nested calls do not multiply the tries.
 */
export function withBriefRetries<T>(
  work: () => Promise<T>,
  wait?: (ms: number, error: unknown) => Promise<void>,
): Promise<T> {
  const nextDelayMs = (cause: unknown, failures: number) => {
    if (!mayBeTransient(cause)) return undefined;
    if (failures === TRIES) throw new Error(`failed ${TRIES} times in a row`, { cause });
    return backoffMs(BACKOFF, failures);
  };
  return retry(work, nextDelayMs, wait);
}
