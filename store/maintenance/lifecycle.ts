import { LongwatchError } from '../../core/kernel/base/errors.js';
import { REPORT_DISCREPANCY } from '../../core/maintenance/cases/cases.js';
import type { Sql } from '../kernel/base/database.js';
import { findJob, type JobRow } from '../kernel/jobs/jobs.js';
import type { Lifecycle } from '../kernel/jobs/lifecycle.js';
import { closeAttempt } from './attempts.js';
import { releaseCase } from './cases/claims.js';
import { lockCases } from './cases/rows.js';
import { recordFaults } from './faults.js';
import { lockProbation, recordOutcome } from './probation.js';

declare module '../kernel/jobs/jobs.js' {
  interface JobRow {
    /** Its agent has `maintenance`, so its faults open cases. */
    isObserved: boolean;
    /** Its agent is a maintainer, so it is an attempt to repair another agent. */
    isAttempt: boolean;
  }
}

export const maintenanceLifecycle: Lifecycle = {
  checkStart({ id, maintains }, { from, prompt }) {
    if (maintains && (from || prompt !== undefined))
      throw new LongwatchError('invalid_request', `${id} works from cases. Start it with no prompt, or select a case.`);
  },

  async starting(_sql, seed) {
    const { maintenance, maintains } = seed.agent;
    const columns = { ...seed.columns, isObserved: maintenance !== null, isAttempt: maintains !== null };
    // A start from Temporal does not pass `checkStart`, so its prompt is dropped here.
    return { ...seed, columns, prompt: maintains ? undefined : seed.prompt };
  },

  async checkRetry(_sql, { id, isAttempt }) {
    if (!isAttempt) return;
    const message = `${id} is a maintenance attempt, and its verdict is final. To try again, select its case.`;
    throw new LongwatchError('not_retryable', message);
  },

  async lockForClose(sql, job, { hasLiveSubAgents }) {
    // A sub-agent may open cases even if its parent does not.
    if (job.isObserved || job.isAttempt || hasLiveSubAgents) await lockCases(sql, job.userId);
  },

  async closing(_sql, job, { ending, isolate }) {
    if (job.isObserved)
      await isolate({ what: 'update cases and probation', run: (sql) => recordEnding(sql, { ...job, ...ending }) });
    if (!job.isAttempt) return;
    const output = await isolate({
      what: 'store a verdict',
      run: (sql) => closeAttempt(sql, job, ending),
      fallback: {
        run: (sql) => releaseCase(sql, job.id, 'wait', "The attempt's verdict could not be stored."),
        done: 'Its case is open again.',
      },
    });
    return { output };
  },

  /** An attempt's unfinished work goes back to its case, and a repeated report is merged with the first. */
  async isSafeToRepeat(sql, job, { jobId, tool }) {
    if (job.isAttempt) return true;
    return tool === REPORT_DISCREPANCY && (await findJob(sql, jobId))?.isObserved === true;
  },
};

/** `job` has the status and the error that it is ending with. */
async function recordEnding(sql: Sql, job: JobRow): Promise<void> {
  const onProbation = await lockProbation(sql, job);
  await recordOutcome(sql, job, await recordFaults(sql, job), onProbation);
}
