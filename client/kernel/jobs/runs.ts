// Keeps a job's workflow in sync with its row. The row is committed first, and every function here is idempotent.
import {
  WorkflowExecutionAlreadyStartedError,
  WorkflowNotFoundError,
  type WorkflowExecutionDescription,
} from '@temporalio/client';
import { digest } from '../../../core/kernel/base/ids.js';
import type { JobError } from '../../../core/kernel/jobs/jobs.js';
import { INTERVENE, type JobInput, type SignalPosition } from '../../../core/kernel/jobs/protocol.js';
import { closeJob } from '../../../store/kernel/jobs/closing.js';
import { markSignalled, type InterventionRow } from '../../../store/kernel/jobs/interventions.js';
import { findJob, lockJob, recordRun, type StoredJob } from '../../../store/kernel/jobs/jobs.js';
import { callTemporal, type Backend } from '../base/backend.js';
import { ignoreNotFound, terminate } from './histories.js';
import { transact } from '../../../store/kernel/base/transactions.js';

export async function launch(backend: Backend, job: StoredJob): Promise<void> {
  const input: JobInput = { agent: job.agent, user: job.userId, attempt: job.attempt };
  try {
    const { firstExecutionRunId } = await callTemporal(backend, ({ workflow }) =>
      workflow.start(job.kind, {
        workflowId: job.id,
        taskQueue: job.taskQueue,
        args: [input],
        // Where the namespace has fairness turned on, it shares the task queue's backlog among users.
        priority: { fairnessKey: digest(job.userId).slice(0, 16) },
        memo: { longwatchAttempt: job.attempt },
        staticSummary: `\`${job.agent}\` for \`${job.userId}\`${job.isPass ? ', on its schedule' : ''}`,
        workflowIdReusePolicy: job.attempt === 1 ? 'REJECT_DUPLICATE' : 'ALLOW_DUPLICATE',
      }),
    );
    await recordRun(backend.db, job, firstExecutionRunId);
  } catch (error) {
    if (!(error instanceof WorkflowExecutionAlreadyStartedError)) throw error;
    const other = await describe(backend, job.id);
    const startedFor = Number(other?.memo?.longwatchAttempt ?? 1);
    if (other && startedFor === job.attempt) return recordRun(backend.db, job, other.runId);
    if (!other || startedFor > job.attempt) return;
    // An earlier attempt's run still holds the workflow id. It is the failed run about to close, or one made by a reset.
    await terminate(backend, other, 'The job was retried.');
    await launch(backend, job);
  }
}

/** Signals a reference to a stored command. Its content stays out of history. */
export async function signal(backend: Backend, sent: InterventionRow): Promise<void> {
  const job = await findJob(backend.db, sent.jobId);
  if (!job || job.endedAt) return;
  // The parent starts a sub-agent's workflow. The reconciler sends the command after that.
  if (!job.runId && job.parentCallId) return;
  if (!job.runId) await launch(backend, job);
  try {
    // Signal the workflow id, because continue-as-new may end a run at any time. The job checks the command's target itself.
    const reference = { runId: job.runId, attempt: job.attempt, ref: sent.ref };
    await callTemporal(backend, ({ workflow }) => workflow.getHandle(job.id).signal(INTERVENE, reference));
    await markSignalled(backend.db, sent.ref);
  } catch (error) {
    if (!(error instanceof WorkflowNotFoundError)) throw error;
    await closeIfLost(backend, job);
  }
}

const LOST_RUN_ERRORS = {
  TERMINATED: { code: 'terminated', message: 'the workflow was terminated in Temporal. Retry the job to resume it.' },
  TIMED_OUT: { code: 'timed_out', message: 'the workflow timed out in Temporal. Retry the job to resume it.' },
  RESET: {
    code: 'reset_unsupported',
    message: 'the workflow was reset in Temporal, which could repeat effects. Retry the job instead.',
  },
  MISSING: { code: 'workflow_lost', message: 'Temporal has no record of the workflow. Retry the job to resume it.' },
  OTHER: {
    code: 'internal_error',
    message: "the workflow ended unexpectedly. See the worker's log, then retry the job.",
  },
} satisfies Record<string, JobError>;

/** Marks a job as `failed` if its workflow ended without closing it, for example because it was terminated. */
export async function closeIfLost(backend: Backend, job: StoredJob): Promise<void> {
  if (!job.runId || job.endedAt) return;
  const latest = await describe(backend, job.id);
  const owner = latest?.runId === job.runId ? latest : await describe(backend, job.id, job.runId);
  const wasReset = owner !== undefined && owner !== latest && owner.status.name !== 'CONTINUED_AS_NEW';
  const status = latest?.status.name;
  if (status === 'RUNNING' && !wasReset) return;
  const error =
    LOST_RUN_ERRORS[
      wasReset ? 'RESET' : status === 'TERMINATED' || status === 'TIMED_OUT' ? status : status ? 'OTHER' : 'MISSING'
    ];

  const closed = await transact(backend.db, async (sql) => {
    const current = await lockJob(sql, job.id);
    if (!current || current.endedAt || current.runId !== job.runId) return false;
    await closeJob(sql, current, { status: 'failed', error }, backend.lifecycle);
    return true;
  });
  if (closed && latest && status === 'RUNNING') await terminate(backend, latest, `${error.code}: ${error.message}`);
}

function describe(backend: Backend, id: string, runId?: string): Promise<WorkflowExecutionDescription | undefined> {
  return callTemporal(backend, ({ workflow }) => workflow.getHandle(id, runId).describe()).catch(ignoreNotFound);
}

/**
 * Returns when Temporal received a signal. A workflow knows only when its task started, which after an outage is much later.
 * The history is read backwards, because the signal is near its end.
 */
export async function signalTime(
  backend: Backend,
  workflowId: string,
  runId: string,
  { nth, seen }: SignalPosition,
): Promise<Date> {
  const request = { namespace: backend.settings.namespace, execution: { workflowId, runId }, maximumPageSize: 20 };
  let later = seen.signals - nth;
  let nextPageToken: Uint8Array | undefined;
  do {
    const page = await callTemporal(backend, ({ workflowService }) =>
      workflowService.getWorkflowExecutionHistoryReverse({ ...request, nextPageToken }),
    );
    const signals = (page.history?.events ?? []).filter(
      (event) =>
        event.workflowExecutionSignaledEventAttributes?.signalName === INTERVENE &&
        Number(event.eventId) <= seen.events,
    );
    const time = signals[later]?.eventTime;
    if (time) return new Date(Number(time.seconds) * 1000 + Math.floor((time.nanos ?? 0) / 1e6));
    later -= signals.length;
    nextPageToken = page.nextPageToken;
  } while (nextPageToken?.length);
  return new Date();
}
