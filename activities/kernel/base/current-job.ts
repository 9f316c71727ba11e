import { activityInfo, ApplicationFailure } from '@temporalio/activity';
import type { InterventionState } from '../../../core/kernel/jobs/protocol.js';
import type { Sql } from '../../../store/kernel/base/database.js';
import { lockJob, type JobRow } from '../../../store/kernel/jobs/jobs.js';
import { transact } from '../../../store/kernel/base/transactions.js';
import { acceptHead } from '../../../store/kernel/turns/replies.js';
import { HandOver, handOverIfAgentIsElsewhere } from '../agents/hand-over.js';
import { allowingUserCode } from '../user-code/in-transaction.js';
import type { Services } from './services.js';

/** An activity's input, with the workflow's latest transcript entry. */
export type AtHead = { head: string | null };

/** An activity's result, with what interventions have done to the job so far. */
export type WithFacts<Result = unknown> = Result & { facts: InterventionState };

/** Work for a transaction that holds the job's lock. */
export type JobWork<T> = (sql: Sql, job: JobRow) => Promise<T>;

/** The workflow run that scheduled this activity. This run id changes at a reset, unlike the one seen in a replay. */
export function currentRun(): { jobId: string; runId: string } {
  const execution = activityInfo().workflowExecution;
  if (!execution) throw new Error('this activity must be scheduled by a workflow');
  return { jobId: execution.workflowId, runId: execution.runId };
}

export function resetUnsupported(): ApplicationFailure {
  const message =
    'This run does not own the job, as happens after a reset. Use `longwatch retry` to resume a failed job.';
  return ApplicationFailure.nonRetryable(message, 'reset_unsupported');
}

/**
 * Runs `work` in a transaction that locks this activity's job, checks that this run owns it, and accepts `head`. If only
 * other workers have the job's agent, the step goes to one of them.
 */
export function withCurrentJob<T>(services: Services, head: string | null, work: JobWork<T>): Promise<T> {
  return allowingUserCode(services, work, (each) => inJobTransaction(services, head, each));
}

async function inJobTransaction<T>(services: Services, head: string | null, work: JobWork<T>): Promise<T> {
  const { jobId, runId } = currentRun();
  const done = await transact(services.db, async (sql) => {
    const job = await lockJob(sql, jobId);
    if (job?.runId !== runId) throw resetUnsupported();
    if (!job.endedAt) await acceptHead(sql, job, head);
    try {
      await handOverIfAgentIsElsewhere(services, sql, job);
      return await work(sql, job);
    } catch (error) {
      // Commit, so that a step whose parts need different workers makes progress on each.
      if (error instanceof HandOver) return error;
      throw error;
    }
  });
  if (done instanceof HandOver) throw done;
  return done;
}
