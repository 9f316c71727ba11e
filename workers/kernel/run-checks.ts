// Compares the live jobs with Temporal, to find workflows that have ended or are gone. One worker at a time does so.
import { randomInt } from 'node:crypto';
import pLimit from 'p-limit';
import { callTemporal, type Backend } from '../../client/kernel/base/backend.js';
import { refreshNamespaceId, requireNamespace } from '../../client/kernel/base/namespaces.js';
import { listRuns, oneOf } from '../../client/kernel/jobs/histories.js';
import { repairIfLost } from '../../client/kernel/jobs/lost-runs.js';
import { findJob } from '../../store/kernel/jobs/jobs.js';
import { claimCheck, saveCheckpoints, scheduleCheck } from '../../store/kernel/jobs/namespaces.js';
import { listLiveRuns, type JobRun } from '../../store/kernel/jobs/restarts.js';
import { repeat, type BackgroundTask } from './feature.js';
import { restartIfRewound } from './rewinds.js';

const ROUND_MS = 2000;
/** A check costs more with more jobs, so the pause after it grows with their number. */
const PAUSE = { perJobMs: 10, maxMs: 10_000 };
/** After this time, another worker takes the place of one that died during a check. */
const LEASE_MS = 20_000;
const SAMPLE = 5;
const BATCH = 500;
const AT_ONCE = 10;

export const checkRuns: BackgroundTask = (worker, stop) => {
  const { backend } = worker;
  const { db, config, log } = worker.services;
  return repeat({ everyMs: ROUND_MS, what: "checking the jobs' workflows", log, stop }, async (note) => {
    await requireNamespace(backend, config.name);
    const checkpoints = await claimCheck(db, config.name, LEASE_MS);
    if (!checkpoints) return;
    let runs: JobRun[] = [];
    try {
      runs = await listLiveRuns(db, config.name);
      if (runs.length === 0) {
        // They would outlive their jobs' histories.
        if (checkpoints.length > 0) await saveCheckpoints(db, config.name, []);
        return;
      }
      // If Temporal is down or was emptied, stop here and not after a request for each job.
      await refreshNamespaceId(backend);
      await requireNamespace(backend, config.name);
      if (await restartIfRewound(worker, checkpoints).catch(note)) return;

      const repair = (suspects: JobRun[]) =>
        pLimit(AT_ONCE).map(suspects, async ({ workflowId }) => {
          const job = stop.aborted ? undefined : await findJob(db, workflowId);
          if (job) await repairIfLost(backend, job).catch(note);
        });
      await repair(sampleOf(runs));
      if (runs.length <= SAMPLE) return;
      for (let from = 0; from < runs.length && !stop.aborted; from += BATCH)
        await findUnlisted(backend, runs.slice(from, from + BATCH)).then(repair, note);
    } finally {
      await scheduleCheck(db, config.name, Math.min(PAUSE.maxMs, runs.length * PAUSE.perJobMs));
    }
  });
};

/**
 * The runs that Temporal's visibility store does not show as running. It is eventually consistent, so these are only
 * suspects. Counting costs far less than listing, so a batch is listed only if its count is short.
 */
export async function findUnlisted(backend: Backend, batch: JobRun[]): Promise<JobRun[]> {
  const query = `ExecutionStatus = "Running" AND ${oneOf(
    'RunId',
    batch.map(({ runId }) => runId),
  )}`;
  const { count } = await callTemporal(backend, ({ workflow }) => workflow.count(query));
  if (count === batch.length) return [];
  const running = new Set((await listRuns(backend, query)).map(({ runId }) => runId));
  return batch.filter(({ runId }) => !running.has(runId));
}

/** A few runs are looked up whatever the visibility store says, in case it is wrong for good. */
function sampleOf(runs: JobRun[]): JobRun[] {
  const from = randomInt(runs.length);
  return [...runs.slice(from), ...runs.slice(0, from)].slice(0, SAMPLE);
}
