import { ApplicationFailure, Context } from '@temporalio/activity';
import { LongwatchError } from '../core/errors.js';
import { isTransient } from '../store/database.js';
import { endConsultation, expireApproval, openApproval } from './approvals.js';
import { consultApprover } from './approver.js';
import { runCall } from './calls.js';
import { concludeJob } from './conclusions.js';
import { environmentSteps } from './environments/steps.js';
import { cancelFromTemporal, judgeSignal } from './interventions.js';
import { openInvestigation } from './investigations/opening.js';
import { stepInvestigation } from './investigations/steps.js';
import { claimJob, deliverMessages, finishJob, syncJob } from './jobs.js';
import { caller } from './ownership.js';
import { writePrompt } from './prompts.js';
import type { Services } from './services.js';
import { sweepPage } from './sweeps.js';
import { observeJobEnd } from './telemetry/index.js';
import { takeTurn } from './turns.js';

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
    (input: never) => activity(services, input).catch((error: unknown) => Promise.reject(toFailure(services, error))),
  ]);
  return Object.fromEntries(bound) as Activities;
}

/**
 * No error's own text goes to Temporal. It may quote content, which must stay out of history, and half a surrogate
 * pair in it would kill the worker.
 */
function toFailure({ log, shutdown }: Services, err: unknown): ApplicationFailure {
  if (err instanceof ApplicationFailure) return err;
  const { info } = Context.current();
  const where = { job: info.workflowExecution?.workflowId, activity: info.activityType };
  if (shutdown.aborted) return ApplicationFailure.retryable('The worker shut down.', 'worker_lost');
  if (isTransient(err) || (err instanceof LongwatchError && err.code === 'temporal_unreachable')) {
    log.warn({ err, ...where }, 'a server is away; the step will be tried again');
    return ApplicationFailure.retryable('Postgres or Temporal is away.', 'server_unreachable');
  }
  log.error({ err, ...where }, 'a step failed unexpectedly');
  return ApplicationFailure.nonRetryable(
    "A step failed unexpectedly. The worker's log has the cause.",
    'internal_error',
  );
}
