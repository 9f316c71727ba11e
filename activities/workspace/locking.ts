// How workers take turns on a saved workspace. They talk only through its row, so any of them may die at any point.
import { shorten } from '../../core/kernel/base/text.js';
import { isTransient, type Sql } from '../../store/kernel/base/database.js';
import { transact } from '../../store/kernel/base/transactions.js';
import { lockJob } from '../../store/kernel/jobs/jobs.js';
import { appendLog } from '../../store/kernel/jobs/log.js';
import {
  askHolder,
  clearHolder,
  lockWorkspace,
  setNotes,
  type WorkspaceRow,
} from '../../store/workspace/workspaces.js';
import type { Basics } from '../kernel/base/basics.js';

const MAX_NOTES = 20;

const LOST =
  'The folder in which commands ran was lost, or its worker was. Background processes are gone, and so is what they wrote since the last save.';

/**
 * Calls `look` under the workspace's lock until it gives a value, through any outage of Postgres. A holder that has gone
 * silent is dismissed first, unless it is the caller. Throws once `signal` aborts.
 */
export async function untilWorkspace<T>(
  { db, changes, config }: Basics,
  { jobId, signal, holder }: { jobId: string; signal: AbortSignal; holder?: string },
  look: (sql: Sql, workspace: WorkspaceRow) => Promise<T | undefined>,
): Promise<T> {
  const lookOnce = async (sql: Sql) => {
    const workspace = await lockWorkspace(sql, jobId, config.heartbeatMs);
    if (!workspace.isOverdue || workspace.holder === holder) return look(sql, workspace);
    await clearHolder(sql, jobId);
    await tell(sql, workspace, 'workspace_lost', LOST);
    return look(sql, await lockWorkspace(sql, jobId, config.heartbeatMs));
  };
  const found = await changes.until(jobId, signal, async () => {
    try {
      return await transact(db, lookOnce);
    } catch (error) {
      if (isTransient(error)) return undefined;
      throw error;
    }
  });
  if (found === undefined) throw signal.reason;
  return found;
}

/** A look that asks the holder to save, once, and says whether it has. With no holder, all is saved. */
export function saveRequest(how: { mustLeave: boolean }): (sql: Sql, workspace: WorkspaceRow) => Promise<boolean> {
  let request = Infinity;
  return async (sql, { jobId, holder, asked, answered, mustLeave }) => {
    if (holder === null || answered >= request) return true;
    // The transaction that asked may have been rolled back.
    if (asked < request || (how.mustLeave && !mustLeave)) request = await askHolder(sql, jobId, how);
    return false;
  };
}

/** Says it in the job's log now, and to the model with the next command's result. */
export async function tell(sql: Sql, workspace: WorkspaceRow, code: string, text: string): Promise<void> {
  const message = shorten(text, 4000);
  await setNotes(sql, workspace, [...workspace.notes.filter((note) => note !== message), message].slice(-MAX_NOTES));
  await logProgress(sql, workspace.jobId, code, message);
}

export async function logProgress(sql: Sql, jobId: string, code: string, message: string): Promise<void> {
  const job = await lockJob(sql, jobId);
  if (job && !job.endedAt) await appendLog(sql, job, { type: 'progress', code, message });
}
