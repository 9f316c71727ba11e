import pLimit from 'p-limit';
import { stopJob } from '../../client/kernel/access/disabling.js';
import type { Backend } from '../../client/kernel/base/backend.js';
import { launch, signal } from '../../client/kernel/jobs/runs.js';
import { listJobsToStop } from '../../store/kernel/access/disabled-jobs.js';
import { listUnsignalled } from '../../store/kernel/jobs/interventions.js';
import { listUnstartedJobs } from '../../store/kernel/jobs/restarts.js';
import { repeat, type BackgroundTask } from './feature.js';
import { checkRuns } from './run-checks.js';

const ROUND_MS = 2000;
const STOP_ROUND_MS = 5000;
const BATCH = 200;
const AT_ONCE = 20;

/** Finishes what a crash left half done: signals commands that were only stored, and starts jobs that have no workflow. */
const finishStarts: BackgroundTask = ({ backend, services: { config, log } }, stop) =>
  repeat({ everyMs: ROUND_MS, what: 'a round of the reconciler', log, stop }, async (note) => {
    const each = <T>(rows: T[], repair: (backend: Backend, row: T) => Promise<void>) =>
      pLimit(AT_ONCE).map(rows, async (row) => {
        if (!stop.aborted) await repair(backend, row).catch(note);
      });
    await each(await listUnsignalled(backend.db, config.name, BATCH), signal);
    await each(await listUnstartedJobs(backend.db, config.name, BATCH), launch);
  });

/** Stops the jobs that are left of a disabled user, as after a crash or while Temporal was down. */
const finishStops: BackgroundTask = ({ backend, services: { config, log } }, stop) => {
  // A job stays listed until its write has finished, but one signal is enough for each attempt.
  let told = new Set<string>();
  return repeat({ everyMs: STOP_ROUND_MS, what: "stopping disabled users' jobs", log, stop }, async (note) => {
    const stillTold = new Set<string>();
    for (const { id, attempt } of await listJobsToStop(backend.db, config.name)) {
      const key = `${id} ${attempt}`;
      if (told.has(key) || (!stop.aborted && (await stopJob(backend, id).catch(note)))) stillTold.add(key);
    }
    told = stillTold;
  });
};

/** Keeps the jobs' workflows in step with their rows. */
export const reconcile: BackgroundTask = async (worker, stop) => {
  await Promise.all([finishStarts(worker, stop), finishStops(worker, stop), checkRuns(worker, stop)]);
};
