import type { ReadyAgent } from '../../core/kernel/agents/config.js';
import type { Release } from '../../core/releases/releases.js';
import { findAttempt, type AttemptRow } from '../../store/maintenance/attempts.js';
import type { Sql } from '../../store/kernel/base/database.js';
import { transact } from '../../store/kernel/base/transactions.js';
import { lockJob, type JobRow } from '../../store/kernel/jobs/jobs.js';
import { loadRelease } from '../releases/load.js';
import type { Services } from '../kernel/base/services.js';

/** A locked maintenance job, with the agent (`target`) and the release (`base`) that it repairs. */
export interface Attempt {
  sql: Sql;
  job: JobRow;
  row: AttemptRow;
  target: ReadyAgent;
  base: Release;
}

export async function attemptOf({ config }: Services, sql: Sql, job: JobRow): Promise<Attempt | undefined> {
  const row = await findAttempt(sql, job.id);
  const target = row && config.agents.get(row.agent);
  if (!row || !target?.info.maintenance) return undefined;
  return { sql, job, row, target, base: await loadRelease(sql, target, row.baseId) };
}

export const NO_ATTEMPT = 'this job has no case, or its agent is no longer maintained';

/** Runs a tool's work in one transaction. A late run, after the job has begun to end, changes nothing. */
export async function onAttempt<T>(
  services: Services,
  jobId: string,
  work: (attempt: Attempt) => Promise<T>,
): Promise<T> {
  return transact(services.db, async (sql) => {
    const job = await lockJob(sql, jobId);
    if (!job || job.ending) throw new Error('the job is ending');
    const attempt = await attemptOf(services, sql, job);
    if (!attempt) throw new Error(NO_ATTEMPT);
    return work(attempt);
  });
}
