import type { Backend } from '../../client/kernel/base/backend.js';
import { closeIfLost, launch, signal } from '../../client/kernel/jobs/runs.js';
import { listUnsignalled } from '../../store/kernel/jobs/interventions.js';
import { listStartedJobs, listUnstartedJobs } from '../../store/kernel/jobs/jobs.js';
import { repeat, type BackgroundTask } from './feature.js';

const ROUND_MS = 2000;
const BATCH = 50;

/**
 * Finishes what a crash left half done: starts jobs that have a row but no workflow, signals commands that were only
 * stored, and closes jobs whose workflow is gone. Each round checks the next batch of live jobs.
 */
export const reconcile: BackgroundTask = ({ backend, services: { config, log } }, stop) => {
  let after = '0';
  return repeat({ everyMs: ROUND_MS, what: 'a round of the reconciler', log, stop }, async (note) => {
    const each = <T>(rows: T[], repair: (backend: Backend, row: T) => Promise<void>) =>
      Promise.all(rows.map((row) => repair(backend, row).catch(note)));
    await each(await listUnstartedJobs(backend.db, config.name, BATCH), launch);
    await each(await listUnsignalled(backend.db, config.name, BATCH), signal);
    const started = await listStartedJobs(backend.db, config.name, after, BATCH);
    await each(started, closeIfLost);
    after = started[BATCH - 1]?.seq ?? '0';
  });
};
