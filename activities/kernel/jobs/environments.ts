import { setTimeout as sleep } from 'node:timers/promises';
import { messageOf } from '../../../core/kernel/base/errors.js';
import { shorten } from '../../../core/kernel/base/text.js';
import { abortWith, untilAborted, within } from '../../../core/kernel/base/timeouts.js';
import { backoffMs, retry } from '../../../core/kernel/base/backoff.js';
import { beginEnding } from '../../../store/kernel/jobs/endings.js';
import type { JobRow } from '../../../store/kernel/jobs/jobs.js';
import { logProgress } from '../../../store/kernel/jobs/log.js';
import { agentOf } from '../agents/lookup.js';
import { watchingJob, withHeartbeats } from '../base/liveness.js';
import { withCurrentJob } from '../base/current-job.js';
import type { Services } from '../base/services.js';

const TRIES = 3;
const BACKOFF = { firstMs: 250 };
const TRY_LIMIT_MS = 300_000;
/** How long to wait for an aborted try to stop, before starting the next step anyway. */
const STOP_LIMIT_MS = 5000;

type Step = 'suspend' | 'restore';

/** Returns false if the job is ending, because it was cancelled meanwhile or because the suspend failed. */
async function suspendEnvironment(services: Services): Promise<boolean> {
  return withHeartbeats(async () => {
    const job = await readCurrentJob(services);
    if (job.ending) return false;
    const problem = await unlessEnding(services, job, 'suspend');
    if (problem === undefined) return true;

    const unrestored = await runStep(services, job, 'restore', services.shutdown);
    const since = unrestored === undefined ? 'It was restored' : `Nor could it be restored (${unrestored})`;
    await fail(services, `the job could not park, because its environment was not suspended (${problem}). ${since}.`);
    return false;
  });
}

/** Returns false if the job is ending. */
async function restoreEnvironment(services: Services): Promise<boolean> {
  return withHeartbeats(async () => {
    const job = await readCurrentJob(services);
    if (job.ending) return false;
    const problem = await unlessEnding(services, job, 'restore');
    if (problem !== undefined) await fail(services, `the job's environment could not be restored (${problem}).`);
    return problem === undefined;
  });
}

/** The final suspend. The job's outcome is already decided, so a failure is only logged. */
async function closeEnvironment(services: Services): Promise<void> {
  await withHeartbeats(async () => {
    const problem = await runStep(services, await readCurrentJob(services), 'suspend', services.shutdown);
    if (problem === undefined) return;
    const message = `The environment was not closed (${problem}). What ran in the background may be unsaved, or still run.`;
    await withCurrentJob(services, null, (sql, job) => logProgress(sql, job, 'environment_failed', message));
  });
}

function readCurrentJob(services: Services): Promise<JobRow> {
  return withCurrentJob(services, null, async (_, job) => job);
}

function unlessEnding(services: Services, job: JobRow, step: Step): Promise<string | undefined> {
  const isEnding = ({ ending }: JobRow) => ending !== null;
  return watchingJob(services, job.id, isEnding, (stop) => runStep(services, job, step, stop));
}

/** Returns an error message if the step failed. Throws if the worker is shutting down, so that another worker retries. */
async function runStep(services: Services, job: JobRow, step: Step, stop: AbortSignal): Promise<string | undefined> {
  const agent = agentOf(services, job);
  const [environment] = services.features.flatMap((feature) => (agent && feature.environmentOf?.(agent)) ?? []);
  if (!environment) return undefined;
  try {
    await retry(
      () => tryOnce((signal) => environment[step](job.id, signal), services.config.heartbeatMs, stop),
      (err, failures) => {
        if (!stop.aborted) services.log.warn({ err, job: job.id }, `an environment failed to ${step}`);
        return failures < TRIES ? backoffMs(BACKOFF, failures) : undefined;
      },
      (ms, err) => sleep(ms, undefined, { signal: stop }).catch(() => Promise.reject(err)),
    );
    return undefined;
  } catch (err) {
    services.shutdown.throwIfAborted();
    return shorten(messageOf(err), 500);
  }
}

async function tryOnce(work: (signal: AbortSignal) => Promise<void>, waitMs: number, stop: AbortSignal): Promise<void> {
  const limit = new AbortController();
  const limitMs = TRY_LIMIT_MS + waitMs;
  const timer = setTimeout(() => limit.abort(new Error(`no answer within ${limitMs / 1000} s`)), limitMs);
  const detach = abortWith(stop, limit);
  try {
    const running = work(limit.signal);
    if (await untilAborted(running, limit.signal)) return;
    await within(STOP_LIMIT_MS, () => running).catch(() => {});
    throw limit.signal.reason;
  } finally {
    clearTimeout(timer);
    detach();
  }
}

/** Fails the job. If it is already ending, it keeps its original reason. */
function fail(services: Services, what: string): Promise<void> {
  const error = { code: 'environment_failed', message: `${what} Fix the cause, then retry the job.` };
  return withCurrentJob(services, null, (sql, job) => beginEnding(sql, job, { status: 'failed', error }));
}

/** Activities, each taking `(services, input)`. */
export const environmentSteps = { suspendEnvironment, restoreEnvironment, closeEnvironment };
