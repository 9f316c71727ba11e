import type { JobError } from '../../../core/kernel/jobs/jobs.js';
import { cancelApprovals } from '../calls/approvals.js';
import type { Sql } from '../base/database.js';
import { listLiveChildren, type Ending, type JobRow } from './jobs.js';
import { update } from '../base/update.js';
import { withDeferredUsage } from './usage.js';

/** Tells a job to stop. Nothing new starts from here on, and nobody is left with a question to answer. */
export async function beginEnding(sql: Sql, job: JobRow, ending: Ending): Promise<void> {
  if (job.ending) return;
  await withDeferredUsage(sql, async () => {
    await update(sql, 'jobs', job, { ending, paused: false, status: 'running' });
    await cancelApprovals(sql, job);
    // Their workflows hear of it through Temporal, but from this commit on they too start nothing.
    for (const child of await listLiveChildren(sql, job)) await beginEnding(sql, child, endingForSubAgent(job, ending));
  });
}

/** Fails the job that a limit belongs to, which is `job` or one above it, so that its retry carries them all on. */
export async function failLimitOwner(sql: Sql, job: JobRow, owner: JobRow, error: JobError): Promise<void> {
  const ending: Ending = { status: 'failed', error };
  if (owner !== job) await beginEnding(sql, job, endingForSubAgent(owner, ending));
  await beginEnding(sql, owner, ending);
}

/** A failed job may be carried on, so its sub-agents fail too, and are carried on with it. */
export function endingForSubAgent(parent: JobRow, ending: Ending): Ending {
  if (ending.status === 'cancelled') return ending;
  return {
    status: 'failed',
    error: { code: 'parent_ended', message: `its parent, ${parent.id}, stopped. It goes on when that does.` },
  };
}
