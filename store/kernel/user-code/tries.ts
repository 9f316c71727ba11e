// Counts the tries of a job's functions, in transactions that the job's steps make anyway.
import type { Sql } from '../base/database.js';
import { update } from '../base/update.js';
import type { JobRow } from '../jobs/jobs.js';

/** Call it under the job's lock, and commit before the function starts. */
export async function openTry(sql: Sql, job: JobRow, step: string): Promise<void> {
  await update(sql, 'jobs', job, { openTries: { ...job.openTries, [step]: (job.openTries[step] ?? 0) + 1 } });
}

/** Call it under the job's lock, once the function has returned or failed. */
export async function closeTries(sql: Sql, job: JobRow, step: string): Promise<void> {
  const { [step]: open, ...others } = job.openTries;
  if (open) await update(sql, 'jobs', job, { openTries: others });
}

/** How many tries before the one that was just opened never ended. */
export function lostTries(job: JobRow, step: string): number {
  return (job.openTries[step] ?? 1) - 1;
}
