import pLimit from 'p-limit';
import { stopJob } from '../../client/kernel/access/disabling.js';
import type { Backend } from '../../client/kernel/base/backend.js';
import { launch, signal } from '../../client/kernel/jobs/runs.js';
import { listJobsToStop } from '../../store/kernel/access/disabled-jobs.js';
import { listUnsignalled } from '../../store/kernel/jobs/interventions.js';
import { listUnstartedJobs } from '../../store/kernel/jobs/restarts.js';
import type { BackgroundTask } from './feature.js';
import { checkRuns } from './run-checks.js';

const STOP_EVERY_MS = 5000;
const BATCH = 200;
const AT_ONCE = 20;

/** Finishes what a crash left half done: signals commands that were only stored, and starts jobs that have no workflow. */
const finishStarts: BackgroundTask = ({ backend, services: { config, rounds } }, stop) =>
  rounds.run(
    {
      what: 'a round of the reconciler',
      query: (sql) =>
        Promise.all([listUnsignalled(sql, config.name, BATCH), listUnstartedJobs(sql, config.name, BATCH)]),
      async handle([unsignalled, unstarted], note) {
        const each = <T>(rows: T[], repair: (backend: Backend, row: T) => Promise<void>) =>
          pLimit(AT_ONCE).map(rows, async (row) => {
            if (!stop.aborted) await repair(backend, row).catch(note);
          });
        await each(unsignalled, signal);
        // Signalling takes time, and starts some of these jobs, so the list is read again.
        await each(
          unsignalled.length > 0 ? await listUnstartedJobs(backend.db, config.name, BATCH) : unstarted,
          launch,
        );
      },
    },
    stop,
  );

/** Stops the jobs that are left of a disabled user, as after a crash or while Temporal was down. */
const finishStops: BackgroundTask = ({ backend, services: { config, rounds } }, stop) => {
  // A job stays listed until its write has finished, but one signal is enough for each attempt.
  let told = new Set<string>();
  return rounds.run(
    {
      what: "stopping disabled users' jobs",
      everyMs: STOP_EVERY_MS,
      query: (sql) => listJobsToStop(sql, config.name),
      async handle(jobs, note) {
        const stillTold = new Set<string>();
        for (const { id, attempt } of jobs) {
          const key = `${id} ${attempt}`;
          if (told.has(key) || (!stop.aborted && (await stopJob(backend, id).catch(note)))) stillTold.add(key);
        }
        told = stillTold;
      },
    },
    stop,
  );
};

/** Keeps the jobs' workflows in step with their rows. */
export const reconcile: BackgroundTask = async (worker, stop) => {
  await Promise.all([finishStarts(worker, stop), finishStops(worker, stop), checkRuns(worker, stop)]);
};
