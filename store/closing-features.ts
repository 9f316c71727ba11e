// What each feature does in the commit that closes a job.
import type { AttemptResult } from '../core/maintenance/attempts/verdicts.js';
import { closeAttempt } from './maintenance/attempts.js';
import { releaseCase } from './maintenance/cases/claims.js';
import type { ClosingPart } from './kernel/jobs/closing-parts.js';
import { moveClaimed } from './events/states.js';
import type { Ending, JobRow } from './kernel/jobs/jobs.js';
import { observeJob } from './maintenance/observer.js';
import { endPass } from './passes/endings.js';
import { lockWatch, recordOutcome } from './maintenance/probation.js';
import { judgeKey } from './passes/api-key-failures.js';

export function keyPart(job: JobRow, ending: Ending): ClosingPart<void> {
  return { what: 'count failures of the API key', run: (sql) => judgeKey(sql, job, ending) };
}

/** `job` has the status and the error that it is ending with. */
export function observerPart(job: JobRow): ClosingPart<void> {
  return {
    what: 'update cases and probation',
    async run(sql) {
      const watch = await lockWatch(sql, job);
      await recordOutcome(sql, job, await observeJob(sql, job), watch);
    },
  };
}

export function attemptPart(job: JobRow, ending: Ending): ClosingPart<AttemptResult> {
  return {
    what: 'store a verdict',
    run: (sql) => closeAttempt(sql, job, ending),
    fallback: {
      run: (sql) => releaseCase(sql, job.id, 'wait', "The attempt's verdict could not be stored."),
      done: 'Its case is open again.',
    },
  };
}

export function passPart(job: JobRow): ClosingPart<void> {
  return {
    what: 'settle events and plan the next pass',
    run: (sql) => endPass(sql, job),
    // The pass may have acted on them, so they must not go to a new pass unless a person says so.
    fallback: {
      run: (sql) => moveClaimed(sql, job, 'set_aside', 'The pass could not settle it. Its log has the cause.'),
      done: 'Any events that it still held are set aside.',
    },
  };
}
