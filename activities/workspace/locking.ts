// How workers share a workspace. They communicate only through its row in Postgres, so any of them may die at any time.
import { shorten } from '../../core/kernel/base/text.js';
import { isTransient, type Sql } from '../../store/kernel/base/database.js';
import { transact } from '../../store/kernel/base/transactions.js';
import { lockJob } from '../../store/kernel/jobs/jobs.js';
import { logProgress } from '../../store/kernel/jobs/log.js';
import {
  requestSave,
  clearHolder,
  lockWorkspace,
  setNotes,
  type WorkspaceRow,
} from '../../store/workspace/workspaces.js';
import type { BaseServices } from '../kernel/base/services.js';

const MAX_NOTES = 20;

const LOST =
  'The folder in which commands ran was lost, or its worker was. Background processes are gone, and so is what they wrote since the last save.';

/**
 * Calls `attempt` under the workspace's lock until it returns a value, and keeps retrying while Postgres is down.
 * An expired lease is cleared first, unless it is the caller's own. Throws once `signal` aborts.
 */
export async function pollWorkspace<T>(
  { db, changes, config }: BaseServices,
  { jobId, signal, holder }: { jobId: string; signal: AbortSignal; holder?: string },
  attempt: (sql: Sql, workspace: WorkspaceRow) => Promise<T | undefined>,
): Promise<T> {
  const attemptOnce = async (sql: Sql) => {
    const workspace = await lockWorkspace(sql, jobId, config.heartbeatMs);
    if (!workspace.isExpired || workspace.holder === holder) return attempt(sql, workspace);
    await clearHolder(sql, jobId);
    await addNote(sql, workspace, 'workspace_lost', LOST);
    return attempt(sql, await lockWorkspace(sql, jobId, config.heartbeatMs));
  };
  const found = await changes.poll(jobId, signal, async () => {
    try {
      return await transact(db, attemptOnce);
    } catch (error) {
      if (isTransient(error)) return undefined;
      throw error;
    }
  });
  if (found === undefined) throw signal.reason;
  return found;
}

/** Returns a check that asks the lease holder to save, and is true once it has. With no holder, it is true at once. */
export function makeSaveCheck(how: { mustLeave: boolean }): (sql: Sql, workspace: WorkspaceRow) => Promise<boolean> {
  let request = Infinity;
  return async (sql, { jobId, holder, asked, answered, mustLeave }) => {
    if (holder === null || answered >= request) return true;
    // The transaction that asked may have been rolled back.
    if (asked < request || (how.mustLeave && !mustLeave)) request = await requestSave(sql, jobId, how);
    return false;
  };
}

/** Writes a note to the job's log now, and queues it for the model, which gets it with the next command's result. */
export async function addNote(sql: Sql, workspace: WorkspaceRow, code: string, text: string): Promise<void> {
  const message = shorten(text, 4000);
  await setNotes(sql, workspace, [...workspace.notes.filter((note) => note !== message), message].slice(-MAX_NOTES));
  await logIfLive(sql, workspace.jobId, code, message);
}

export async function logIfLive(sql: Sql, jobId: string, code: string, message: string): Promise<void> {
  const job = await lockJob(sql, jobId);
  if (job && !job.endedAt) await logProgress(sql, job, code, message);
}
