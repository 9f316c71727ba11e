// The one way in which a worker calls a function of the user's. docs/internals/user-code.md explains it.
import { retry } from '../../../core/kernel/base/backoff.js';
import { abortWith, runLimited, type Ended } from '../../../core/kernel/base/timeouts.js';
import { findBlock, isolationOf } from '../../../core/kernel/user-code/suspects.js';
import type { JobRow } from '../../../store/kernel/jobs/jobs.js';
import {
  clearSuspicion,
  hasOldTryApart,
  openIsolatedTry,
  readSuspicions,
  WHOLE,
} from '../../../store/kernel/user-code/suspects.js';
import { lostTries } from '../../../store/kernel/user-code/tries.js';
import { workerBusyError } from '../base/concurrency.js';
import { isOutage } from '../base/retries.js';
import type { Services } from '../base/services.js';
import { enter, enterNow, isOpen, leave, type Entrant } from './isolation.js';
import { mayHaveCrashed, pathOf, runAs, type UserCode } from './names.js';
import { isSuspect, keyOf, logBlock, markRunning, reviewLostTry, reviewsDone } from './suspects.js';

/** `blocked`: it has crashed a worker, and was not called. `stopped` also covers a try that never started. */
export type Outcome<T> = Ended<T> | { status: 'blocked'; error: Error };

export interface RunOptions {
  /** Null if `work` enforces its own time limits. It is then awaited even after `stop` aborts. */
  timeoutMs: number | null;
  /** @default the worker's shutdown */
  stop?: AbortSignal;
  /** Its caller has a deadline of 30 seconds, so it waits less than that for its turn. @default false */
  isHurried?: boolean;
  /** `startsAtOnce` has said yes, and the caller has acted on that. */
  isCleared?: boolean;
  /** Starts it without waiting for its turn. */
  skipsWait?: boolean;
  /** Runs after any wait, just before the function. If it returns false, the function is not called. */
  confirm?: () => Promise<boolean>;
}

const HURRIED = { patienceMs: 15_000, maxWaitMs: 20_000 };

type Work<T> = (signal: AbortSignal) => T | PromiseLike<T>;

/** A job's function, after `openTry` has counted this try under `step`. */
export function jobCode(job: JobRow, name: string, step = name): UserCode {
  return { agent: job.agent, name, subject: `${job.id} ${step}`, lost: lostTries(job, step), jobId: job.id };
}

/** Whether `runUserCode` would call it with no wait and no query. */
export function startsAtOnce(services: Services, code: UserCode): boolean {
  return isOpen() && !isSuspect(services, code);
}

/**
 * Calls a function of the user's. The caller must have committed a count of this try, which `code.lost` comes from, and
 * must not be in a transaction. What the function throws is returned. What this throws is not the function's fault.
 */
export async function runUserCode<T>(
  services: Services,
  code: UserCode,
  options: RunOptions,
  work: Work<T>,
): Promise<Outcome<T>> {
  const { timeoutMs, stop = services.shutdown, confirm } = options;
  const call = async (): Promise<Ended<T> | undefined> => {
    if ((stop.aborted && !options.isCleared) || (confirm && !(await confirm()))) return undefined;
    const ended = await runAs(code, () => runLimited(work, timeoutMs, stop));
    if (ended.status === 'failed' && timeoutMs !== null)
      services.log.warn({ err: ended.error, job: code.jobId, user: code.userId }, `${pathOf(code)} failed`);
    return ended;
  };
  const outcome =
    !options.isCleared && isSuspect(services, code)
      ? await callSuspect(services, code, options, call)
      : await inTurn(services, { code: pathOf(code), isolation: 'none', jobId: code.jobId }, options, call);
  return typeof outcome === 'object' ? outcome : { status: 'stopped', error: new Error('it was not started') };
}

/** The function's value. Throws why it has none. */
export function valueOf<T>(outcome: Outcome<T>): T {
  if (outcome.status !== 'returned') throw outcome.error;
  return outcome.value;
}

async function callSuspect<T>(
  services: Services,
  code: UserCode,
  options: RunOptions,
  call: () => Promise<Ended<T> | undefined>,
): Promise<Outcome<T> | undefined> {
  const { db, log, shutdown } = services;
  const key = keyOf(services, code);
  const decide = async () => {
    const suspicions = await readSuspicions(db, key);
    const isolation = isolationOf(code.lost, suspicions);
    // A try that is older than this process was probably lost in the crash before it, though its job has not said so yet.
    const wasLostApart = isolation === 'apart' && (await hasOldTryApart(db, key, process.uptime()));
    return { block: findBlock(pathOf(code), suspicions), isolation: wasLostApart ? 'alone' : isolation };
  };
  // One time limit covers all the waits of the loop below.
  const deadline = options.isHurried ? AbortSignal.timeout(HURRIED.maxWaitMs) : undefined;
  await reviewLostTry(services, code);
  for (;;) {
    const { block, isolation } = await decide();
    if (block) {
      await logBlock(services, code, block);
      return { status: 'blocked', error: new Error(block) };
    }
    const entrant = { code: pathOf(code), isolation, jobId: code.jobId };
    const outcome = await inTurn(services, entrant, { ...options, deadline }, async () => {
      await reviewsDone();
      // Another try of this function may have returned or crashed during the wait.
      const now = await decide();
      if (now.block || now.isolation !== isolation) return 'changed';
      if (isolation === 'alone')
        log.warn({ job: code.jobId, user: code.userId }, `${pathOf(code)} keeps losing its worker, so it runs alone`);
      if (isolation !== 'none') await openIsolatedTry(db, key, isolation);
      const markEnded = markRunning(key);
      let ended: Ended<T> | undefined;
      try {
        return (ended = await call());
      } finally {
        const cleared = ended && ended.status !== 'stopped' ? [key.subject, WHOLE] : [key.subject];
        const nextDelayMs = (error: unknown) => (isOutage(error) && !shutdown.aborted ? 500 : undefined);
        const clear = async () => {
          if (!mayHaveCrashed(code)) await retry(() => clearSuspicion(db, key, cleared), nextDelayMs);
          else if (!ended || ended.status === 'returned') await clearSuspicion(db, key, [key.subject]);
        };
        await clear().finally(markEnded);
      }
    });
    if (outcome !== 'changed') return outcome;
  }
}

/** Runs `work` in the entrant's turn. Returns undefined if it gave up waiting. A stopping worker hands the step back. */
async function inTurn<T>(
  { draining, shutdown }: Services,
  entrant: Entrant,
  { stop = shutdown, isHurried, isCleared, skipsWait, deadline }: RunOptions & { deadline?: AbortSignal },
  work: () => Promise<T>,
): Promise<T | 'changed' | undefined> {
  if (isHurried) entrant.patienceMs = HURRIED.patienceMs;
  try {
    if (isCleared || skipsWait || (entrant.isolation === 'none' && isOpen())) enterNow(entrant);
    else {
      const wait = new AbortController();
      const limits = [stop, draining, ...(isHurried ? [deadline ?? AbortSignal.timeout(HURRIED.maxWaitMs)] : [])];
      const detachers = limits.map((limit) => abortWith(limit, wait));
      const admission = await enter(entrant, wait.signal);
      for (const detach of detachers) detach();
      if (draining.aborted) throw workerBusyError();
      if (admission !== 'entered') return admission;
    }
    return await work();
  } finally {
    leave(entrant);
  }
}
