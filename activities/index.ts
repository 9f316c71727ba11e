import { setTimeout as sleep } from 'node:timers/promises';
import { ApplicationFailure, Context } from '@temporalio/activity';
import { endConsultation, expireApproval, openApproval } from './kernel/approvals/approvals.js';
import { consultApprover } from './kernel/approvals/approver.js';
import { runCall } from './kernel/calls/calls.js';
import { concludeJob } from './kernel/jobs/conclusions.js';
import { environmentSteps } from './kernel/jobs/environments.js';
import { cancelFromTemporal, judgeSignal } from './kernel/jobs/interventions.js';
import { openInvestigation } from './investigations/opening.js';
import { stepInvestigation } from './investigations/steps.js';
import { claimJob, deliverMessages, finishJob, syncJob } from './kernel/jobs/jobs.js';
import { withHeartbeats } from './kernel/base/liveness.js';
import { caller } from './kernel/base/ownership.js';
import { writePrompt } from './kernel/jobs/first-message.js';
import { isOutage, withBriefRetries } from './kernel/base/retries.js';
import type { Services } from './kernel/base/services.js';
import { sweepPage } from './passes/sweeps.js';
import { observeJobEnd } from './kernel/telemetry/index.js';
import { takeTurn } from './kernel/turns/turns.js';

const finishAndObserve: typeof finishJob = async (services, step) => {
  const finished = await finishJob(services, step);
  if (finished.result)
    await observeJobEnd(services.db, caller().jobId).catch((err: unknown) =>
      services.log.warn({ err }, "a job's end is missing from traces and metrics"),
    );
  return finished;
};

const all = {
  claimJob,
  syncJob,
  deliverMessages,
  finishJob: finishAndObserve,
  writePrompt,
  concludeJob,
  takeTurn,
  runCall,
  judgeSignal,
  cancelFromTemporal,
  openApproval,
  expireApproval,
  consultApprover,
  endConsultation,
  openInvestigation,
  stepInvestigation,
  sweepPage,
  ...environmentSteps,
};

export type Activities = {
  [Name in keyof typeof all]: (typeof all)[Name] extends (services: Services, ...input: infer Input) => infer Result
    ? (...input: Input) => Result
    : never;
};

export function createActivities(services: Services): Activities {
  const bound = Object.entries(all).map(([name, activity]) => [
    name,
    (input: never) => runStep(services, () => activity(services, input)),
  ]);
  return Object.fromEntries(bound) as Activities;
}

async function runStep(services: Services, step: () => Promise<unknown>): Promise<unknown> {
  const wait = (ms: number, err: unknown) => {
    services.log.warn({ err, ...whereNow() }, 'a step failed; it will be tried again');
    return withHeartbeats(() => sleep(ms, undefined, { signal: services.shutdown }));
  };
  try {
    return await withBriefRetries(step, wait);
  } catch (error) {
    throw toFailure(services, error);
  }
}

function whereNow() {
  const { info } = Context.current();
  return { job: info.workflowExecution?.workflowId, activity: info.activityType };
}

/**
 * No error's own text goes to Temporal. It may quote content, which must stay out of history, and half a surrogate
 * pair in it would kill the worker.
 */
function toFailure({ log, shutdown }: Services, err: unknown): ApplicationFailure {
  if (err instanceof ApplicationFailure) return err;
  const where = whereNow();
  if (shutdown.aborted) return ApplicationFailure.retryable('The worker shut down.', 'worker_lost');
  if (isOutage(err)) {
    log.warn(
      { err, ...where },
      'a server is away, or this machine is short of something; the step will be tried again',
    );
    return ApplicationFailure.retryable('Postgres or Temporal is away.', 'server_unreachable');
  }
  log.error({ err, ...where }, 'a step failed unexpectedly');
  return ApplicationFailure.nonRetryable(
    "A step failed unexpectedly. The worker's log has the cause.",
    'internal_error',
  );
}
