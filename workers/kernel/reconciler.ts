import { setTimeout as sleep } from 'node:timers/promises';
import type { Logger } from 'pino';
import type { Backend } from '../../client/kernel/base/backend.js';
import { closeIfLost, launch, signal } from '../../client/kernel/jobs/runs.js';
import { warningOnce } from '../../core/kernel/base/warn-once.js';
import { listDueDeferrals, returnDeferred } from '../../store/maintenance/cases/deferrals.js';
import { listUnsignalled } from '../../store/kernel/jobs/interventions.js';
import { listStartedJobs, listUnstartedJobs } from '../../store/kernel/jobs/jobs.js';
import { listUnanswerable, reportUnanswerable } from '../../store/notifications/unanswerable-approvals.js';

const ROUND_MS = 2000;
const BATCH = 50;

/**
 * Finishes what a crash left half done: starts rows that lack a workflow, signals commands that were only stored, and
 * closes jobs whose workflow is gone. Live jobs are checked a batch a round, in turn. It also brings back
 * deferred cases, and reports approvals that nobody is left to answer. Every worker may run one.
 */
export async function reconcile(backend: Backend, taskQueue: string, log: Logger, stop: AbortSignal): Promise<void> {
  let after = '0';
  const attempt = warningOnce((err) => log.warn({ err }, 'the reconciler could not finish a round, and keeps trying'));
  while (!stop.aborted) {
    await attempt(async (note) => {
      const each = <T>(rows: T[], mend: (backend: Backend, row: T) => Promise<void>) =>
        Promise.all(rows.map((row) => mend(backend, row).catch(note)));
      await each(await listUnstartedJobs(backend.db, taskQueue, BATCH), launch);
      await each(await listUnsignalled(backend.db, taskQueue, BATCH), signal);
      await each(await listDueDeferrals(backend.db, taskQueue, BATCH), ({ db }, due) => returnDeferred(db, due));
      await each(await listUnanswerable(backend.db, taskQueue, BATCH), ({ db }, one) => reportUnanswerable(db, one));
      const started = await listStartedJobs(backend.db, taskQueue, after, BATCH);
      await each(started, closeIfLost);
      after = started[BATCH - 1]?.seq ?? '0';
    });
    await sleep(ROUND_MS, undefined, { signal: stop }).catch(() => {});
  }
}
