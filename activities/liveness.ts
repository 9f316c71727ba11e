import { abortWith } from '../core/waiting.js';
import { setTimeout as sleep } from 'node:timers/promises';
import { Context } from '@temporalio/activity';
import { isTransient, type Sql } from '../store/database.js';
import { findJob, lockJob, type JobRow } from '../store/jobs.js';
import type { Services } from './services.js';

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

/** Runs `work` with a signal that aborts at shutdown, or once the job's row says so. Heartbeats are too slow to carry an interrupt. */
export async function watchingJob<T>(
  { changes, db, shutdown }: Services,
  jobId: string,
  mustStop: (job: JobRow) => boolean,
  work: (signal: AbortSignal) => Promise<T>,
): Promise<T> {
  const [stop, finished] = [new AbortController(), new AbortController()];
  const detach = abortWith(shutdown, stop);
  void changes.until(jobId, finished.signal, async () => {
    // An outage is no reason to stop; the next look will tell.
    const job = await findJob(db, jobId).catch(() => undefined);
    if (!job || !mustStop(job)) return undefined;
    stop.abort();
    return true;
  });
  try {
    return await work(stop.signal);
  } finally {
    finished.abort();
    detach();
  }
}

/**
 * Stores something that was paid for or has happened, under the job's lock and whoever owns the job by now. It keeps
 * trying, rather than lose that to a Postgres restart. Undefined if the job is gone.
 */
export async function recordOnJob<T>(
  { db, shutdown }: Services,
  jobId: string,
  store: (sql: Sql, job: JobRow) => Promise<T>,
): Promise<T | undefined> {
  for (;;) {
    try {
      const { value } = await db.begin(async (sql) => {
        const job = await lockJob(sql, jobId);
        return { value: job && (await store(sql, job)) };
      });
      return value;
    } catch (error) {
      if (!isTransient(error) || shutdown.aborted) throw error;
      await sleep(500);
    }
  }
}
