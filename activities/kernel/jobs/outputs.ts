import { ApplicationFailure } from '@temporalio/activity';
import { LIMITS } from '../../../core/kernel/base/limits.js';
import { isFinished } from '../../../core/kernel/jobs/jobs.js';
import type { JobOutput } from '../../../core/kernel/jobs/protocol.js';
import { findJob } from '../../../store/kernel/jobs/jobs.js';
import { currentRun } from '../base/current-job.js';
import type { Services } from '../base/services.js';

/** For `runAgent`, in a user's own workflow. Returns null unless that workflow started a job with this id. */
export async function readJobOutput(services: Services, { jobId }: { jobId: string }): Promise<JobOutput | null> {
  const { jobId: caller } = currentRun();
  if ((await findJob(services.db, jobId))?.parentWorkflow !== caller) return null;
  // A workflow that was terminated has not closed its own job.
  await services.repairIfLost(jobId);
  const job = await findJob(services.db, jobId);
  if (!job) return null;

  const { status, output, error } = job;
  if (!isFinished(status))
    throw ApplicationFailure.retryable('The job was retried or restarted, and has not ended yet.', 'job_not_ended');
  if (status !== 'completed') return { status, output: null, error: error ?? { code: status, message: '' } };
  if (Buffer.byteLength(JSON.stringify(output)) > LIMITS.workflowOutputBytes) {
    const message = `The output of ${jobId} is over 1 MiB, too large for Temporal. Read it with the client's getJob.`;
    throw ApplicationFailure.nonRetryable(message, 'output_too_large');
  }
  return { status, output };
}
