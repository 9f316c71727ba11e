import { setTimeout as sleep } from 'node:timers/promises';
import { messageOf } from '../../../core/kernel/base/errors.js';
import { shorten } from '../../../core/kernel/base/text.js';
import { within } from '../../../core/kernel/base/timeouts.js';
import { backoffMs } from '../../../core/kernel/base/backoff.js';
import { beginEnding } from '../../../store/kernel/jobs/endings.js';
import type { JobRow } from '../../../store/kernel/jobs/jobs.js';
import { logProgress } from '../../../store/kernel/jobs/log.js';
import { closeTries, openTry } from '../../../store/kernel/user-code/tries.js';
import { requireAgent } from '../agents/hand-over.js';
import { agentOf } from '../agents/lookup.js';
import { watchingJob, withHeartbeats } from '../base/liveness.js';
import { withCurrentJob } from '../base/current-job.js';
import type { Services } from '../base/services.js';
import { jobCode, runUserCode } from '../user-code/run.js';

const TRIES = 3;
const BACKOFF = { firstMs: 250 };
const TRY_LIMIT_MS = 300_000;
/** How long to wait for an aborted try to stop, before starting the next step anyway. */
const STOP_LIMIT_MS = 5000;

type Step = 'suspend' | 'restore';

/** Returns false if the job is ending, because it was cancelled meanwhile or because the suspend failed. */
async function suspendEnvironment(services: Services): Promise<boolean> {
  return withHeartbeats(async () => {
    const job = await countTry(services, 'suspend');
    if (job.ending) return false;
    const problem = await unlessEnding(services, job, 'suspend');
    if (problem === undefined) return true;

    const unrestored = await runStep(services, await countTry(services, 'restore'), 'restore', services.shutdown);
    const since = unrestored === undefined ? 'It was restored' : `Nor could it be restored (${unrestored})`;
    await fail(services, `the job could not park, because its environment was not suspended (${problem}). ${since}.`);
    return false;
  });
}

/** Returns false if the job is ending. */
async function restoreEnvironment(services: Services): Promise<boolean> {
  return withHeartbeats(async () => {
    const job = await countTry(services, 'restore');
    if (job.ending) return false;
    const problem = await unlessEnding(services, job, 'restore');
    if (problem !== undefined) await fail(services, `the job's environment could not be restored (${problem}).`);
    return problem === undefined;
  });
}

/** The final suspend. The job's outcome is already decided, so a failure is only logged. */
async function closeEnvironment(services: Services): Promise<void> {
  await withHeartbeats(async () => {
    const problem = await runStep(services, await countTry(services, 'suspend'), 'suspend', services.shutdown);
    if (problem === undefined) return;
    const message = `The environment was not closed (${problem}). What ran in the background may be unsaved, or still run.`;
    await withCurrentJob(services, null, (sql, job) => logProgress(sql, job, 'environment_failed', message));
  });
}

function countTry(services: Services, step: Step): Promise<JobRow> {
  return withCurrentJob(services, null, async (sql, job) => {
    // A call follows a restore. A job may park or end without its agent.
    if (step === 'restore') await requireAgent(services, sql, job);
    await openTry(sql, job, `environment.${step}`);
    return job;
  });
}

function unlessEnding(services: Services, job: JobRow, step: Step): Promise<string | undefined> {
  const isEnding = ({ ending }: JobRow) => ending !== null;
  return watchingJob(services, job.id, isEnding, (stop) => runStep(services, job, step, stop));
}

/** Returns an error message if the step failed. Throws if the worker is shutting down, so that another worker retries. */
async function runStep(services: Services, job: JobRow, step: Step, stop: AbortSignal): Promise<string | undefined> {
  const agent = agentOf(services, job);
  const [environment] = services.features.flatMap((feature) => (agent && feature.environmentOf?.(agent)) ?? []);
  const problem =
    environment && (await tryStep(services, job, step, stop, (signal) => environment[step](job.id, signal)));
  if (problem !== undefined) services.shutdown.throwIfAborted();
  await withCurrentJob(services, null, (sql, locked) => closeTries(sql, locked, `environment.${step}`));
  return problem;
}

async function tryStep(
  services: Services,
  job: JobRow,
  step: Step,
  stop: AbortSignal,
  work: (signal: AbortSignal) => Promise<void>,
): Promise<string | undefined> {
  const code = jobCode(job, `environment.${step}`);
  const options = { timeoutMs: TRY_LIMIT_MS + services.config.heartbeatMs, stop };
  for (let tries = 1; ; tries++) {
    let running: Promise<void> | undefined;
    const outcome = await runUserCode(services, code, options, (signal) => (running = work(signal)));
    if (outcome.status === 'returned') return undefined;
    await within(STOP_LIMIT_MS, () => running).catch(() => {});
    const mayRetry = outcome.status === 'failed' && tries < TRIES;
    const hasWaited = mayRetry && (await sleep(backoffMs(BACKOFF, tries), true, { signal: stop }).catch(() => false));
    if (!hasWaited) return shorten(messageOf(outcome.error), 500);
  }
}

/** Fails the job. If it is already ending, it keeps its original reason. */
function fail(services: Services, what: string): Promise<void> {
  const error = { code: 'environment_failed', message: `${what} Fix the cause, then retry the job.` };
  return withCurrentJob(services, null, (sql, job) => beginEnding(sql, job, { status: 'failed', error }));
}

/** Activities, each taking `(services, input)`. */
export const environmentSteps = { suspendEnvironment, restoreEnvironment, closeEnvironment };
