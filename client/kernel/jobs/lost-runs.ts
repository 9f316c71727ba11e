// Repairs a live job whose workflow is not running. If someone ended the workflow the job fails, and if it is gone the job restarts.
import type { JobError } from '../../../core/kernel/jobs/jobs.js';
import { closeJob } from '../../../store/kernel/jobs/closing.js';
import { findJob, lockJob, type StoredJob } from '../../../store/kernel/jobs/jobs.js';
import { reportLoss } from '../../../store/kernel/jobs/namespaces.js';
import { restartJobs } from '../../../store/kernel/jobs/restarts.js';
import { transact } from '../../../store/kernel/base/transactions.js';
import type { Sql } from '../../../store/kernel/base/database.js';
import type { Backend } from '../base/backend.js';
import { repairInNamespace, requireNamespace } from '../base/namespaces.js';
import { describeRun, isBeingDeleted, terminate } from './histories.js';

const ENDED_RUN_ERRORS = {
  TERMINATED: { code: 'terminated', message: 'the workflow was terminated in Temporal. Retry the job to resume it.' },
  TIMED_OUT: { code: 'timed_out', message: 'the workflow timed out in Temporal. Retry the job to resume it.' },
  RESET: {
    code: 'reset_unsupported',
    message: 'the workflow was reset in Temporal, which could repeat effects. Retry the job instead.',
  },
  OTHER: {
    code: 'internal_error',
    message: "the workflow ended unexpectedly. See the worker's log, then retry the job.",
  },
} satisfies Record<string, JobError>;

/** Does nothing to a job whose workflow is running. Any process may call it. */
export async function repairIfLost(backend: Backend, job: StoredJob): Promise<void> {
  if (!job.runId || job.endedAt) return;
  const latest = await describeRun(backend, job.id);
  const owner = !latest || latest.runId === job.runId ? latest : await describeRun(backend, job.id, job.runId);
  const wasReset = owner !== undefined && owner !== latest && owner.status.name !== 'CONTINUED_AS_NEW';
  const status = latest?.status.name;
  if (owner && status === 'RUNNING' && !wasReset) return;

  await requireNamespace(backend, job.taskQueue);
  // A sub-agent's workflow ends with its parent's, so what became of that one decides first.
  const parent = job.parentCallId && (await findJob(backend.db, job.lineage.at(-1) ?? ''));
  if (parent) await repairIfLost(backend, parent);
  if (!latest || !owner || (status === 'TERMINATED' && (await isBeingDeleted(backend, latest))))
    return restart(backend, job);

  const error =
    ENDED_RUN_ERRORS[wasReset ? 'RESET' : status === 'TERMINATED' || status === 'TIMED_OUT' ? status : 'OTHER'];
  const closed = await transact(backend.db, async (sql) => {
    const current = await lockIfSameRun(sql, job);
    if (current) await closeJob(sql, current, { status: 'failed', error }, backend.lifecycle);
    return current;
  });
  if (closed && status === 'RUNNING') await terminate(backend, latest, `${error.code}: ${error.message}`);
}

async function lockIfSameRun(sql: Sql, job: StoredJob) {
  const current = await lockJob(sql, job.id);
  return current && !current.endedAt && current.runId === job.runId ? current : undefined;
}

/** Only its parent's workflow can start a sub-agent's, so the whole tree restarts. The reconciler starts the new run. */
async function restart(backend: Backend, job: StoredJob): Promise<void> {
  const { id, taskQueue, lineage } = job;
  const replaced = await repairInNamespace(backend, taskQueue, async (sql) => {
    if (!(await lockIfSameRun(sql, job))) return [];
    const runs = await restartJobs(sql, taskQueue, lineage[0] ?? id);
    const message = `Temporal has no record of the workflow of ${id}, so the job was restarted from the database. Other jobs may be affected too: each has \`recovered\` in its log.`;
    await reportLoss(sql, { taskQueue, title: 'Temporal lost a workflow', message }, 'part', backend.lifecycle);
    return runs;
  });
  for (const run of replaced ?? [])
    if (run.workflowId !== id) await terminate(backend, run, 'The job was restarted, because a workflow was lost.');
}
