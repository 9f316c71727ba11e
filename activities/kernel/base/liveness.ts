import { abortWith, DONE } from '../../../core/kernel/base/timeouts.js';
import { retry } from '../../../core/kernel/base/backoff.js';
import { Context } from '@temporalio/activity';
import type { Sql } from '../../../store/kernel/base/database.js';
import { findJob, lockJob, type JobRow } from '../../../store/kernel/jobs/jobs.js';
import { transact } from '../../../store/kernel/base/transactions.js';
import type { JobWork } from './current-job.js';
import { isOutage, withBriefRetries } from './retries.js';
import type { Services } from './services.js';

/** The job's row has just been read, so work that finishes within this time is not watched at all. */
const WATCH_AFTER_MS = 20;

/** Tells Temporal that the worker is alive, for as long as `work` takes. */
export async function withHeartbeats<T>(work: () => Promise<T>): Promise<T> {
  const context = Context.current();
  const timer = setInterval(() => context.heartbeat(), (context.info.heartbeatTimeoutMs ?? 10_000) / 5);
  try {
    return await work();
  } finally {
    clearInterval(timer);
  }
}

/**
 * Runs `work` with a signal that aborts at shutdown or on `shouldAbort`. Heartbeats would deliver an interrupt too late.
 * After `stopWatching`, only a shutdown aborts it.
 */
export async function watchingJob<T>(
  { changes, db, shutdown }: Services,
  jobId: string,
  shouldAbort: (job: JobRow) => boolean,
  work: (signal: AbortSignal, stopWatching: () => void) => Promise<T>,
): Promise<T> {
  const stop = new AbortController();
  const detach = abortWith(shutdown, stop);
  let watching: AbortController | undefined;
  const look = async (lookAgain: () => undefined) => {
    // A failed read does not abort the work. It is tried again.
    const job = await findJob(db, jobId).catch(lookAgain);
    if (!job || watching?.signal.aborted || !shouldAbort(job)) return undefined;
    stop.abort();
    return true;
  };
  const watch = () => void changes.until(jobId, (watching = new AbortController()).signal, look);
  const timer = setTimeout(watch, WATCH_AFTER_MS);
  const stopWatching = () => {
    clearTimeout(timer);
    watching?.abort(DONE);
  };
  try {
    return await work(stop.signal, stopWatching);
  } finally {
    stopWatching();
    detach();
  }
}

/**
 * Stores something that was paid for or has already happened. It locks the job, but does not check which run owns it. It
 * retries through outages, so that a Postgres restart loses nothing. Returns undefined if the job is gone.
 */
export function commitWithRetries<T>(services: Services, jobId: string, store: JobWork<T>): Promise<T | undefined> {
  return transactWithRetries(services, async (sql) => {
    const job = await lockJob(sql, jobId);
    return job && store(sql, job);
  });
}

/** As `commitWithRetries`, for work that locks the job itself. */
export function transactWithRetries<T>(services: Services, work: (sql: Sql) => Promise<T>): Promise<T> {
  return retryThroughOutages(services, () => transact(services.db, work));
}

/** Repeats `work` for as long as a server is unavailable, or until the worker shuts down. */
export function retryThroughOutages<T>({ shutdown }: Services, work: () => Promise<T>): Promise<T> {
  const nextDelayMs = (error: unknown) => (isOutage(error) && !shutdown.aborted ? 500 : undefined);
  return retry(() => withBriefRetries(work), nextDelayMs);
}
