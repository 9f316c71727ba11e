// Compares the live jobs with Temporal, to find workflows that have ended or are gone. The workers take turns.
// Below `MANY` jobs, a check that finds nothing wrong uses Postgres only in the round's transaction.
import pLimit from 'p-limit';
import { callTemporal, type Backend } from '../../client/kernel/base/backend.js';
import { refreshNamespaceId } from '../../client/kernel/base/namespaces.js';
import { describeRun, listRuns, oneOf } from '../../client/kernel/jobs/histories.js';
import { repairIfLost } from '../../client/kernel/jobs/lost-runs.js';
import { sampleOf } from '../../core/kernel/base/samples.js';
import type { Round } from '../../core/kernel/base/warn-once.js';
import type { Sql } from '../../store/kernel/base/database.js';
import { transact } from '../../store/kernel/base/transactions.js';
import { findJob } from '../../store/kernel/jobs/jobs.js';
import { claimCheck, saveCheckpoints, scheduleCheck, type Checkpoint } from '../../store/kernel/jobs/namespaces.js';
import { listLiveRuns, type JobRun } from '../../store/kernel/jobs/restarts.js';
import type { BackgroundTask, WorkerContext } from './feature.js';
import { loadCheckpoints, restartIfRewound, type Checkpoints } from './rewinds.js';

/** A check costs more with more jobs, so the time until the next one grows with their number. */
const PAUSE = { perJobMs: 10, maxMs: 10_000 };
/** This many runs are read outside the round. Their checks are the furthest apart, so they add few transactions. */
const MANY = PAUSE.maxMs / PAUSE.perJobMs;
/** No other check starts during a long one, unless that takes longer than this, as when its worker has died. */
const LEASE_MS = 20_000;
/** A few runs are looked up whatever the visibility store says, in case it is wrong for good. */
const SAMPLE = 5;
const BATCH = 500;
const AT_ONCE = 10;

interface Lists {
  runs: JobRun[];
  checkpoints: Checkpoints;
}

interface Claim {
  namespaceId: string;
  saved: Checkpoint[];
  /** Left out if there are many runs. The claim is then a lease. */
  lists?: Lists;
}

type Note = Parameters<Round>[0];

export const checkRuns: BackgroundTask = (worker, stop) =>
  worker.services.rounds.run(
    {
      what: "checking the jobs' workflows",
      query: (sql) => claim(sql, worker),
      handle: async (claimed, note) => claimed && check(worker, claimed, stop, note),
    },
    stop,
  );

async function claim(sql: Sql, { backend: { namespaceId }, services }: WorkerContext): Promise<Claim | undefined> {
  const taskQueue = services.config.name;
  const saved = await claimCheck(sql, { taskQueue, namespaceId });
  if (!saved) return undefined;
  const runs = await listLiveRuns(sql, taskQueue, MANY);
  if (runs.length === 0) {
    // They would outlive their jobs' histories.
    await saveCheckpoints(sql, taskQueue, []);
    return undefined;
  }
  if (runs.length === MANY) {
    await scheduleCheck(sql, taskQueue, LEASE_MS);
    return { namespaceId, saved };
  }
  await scheduleCheck(sql, taskQueue, runs.length * PAUSE.perJobMs);
  return { namespaceId, saved, lists: { runs, checkpoints: await loadCheckpoints(sql, taskQueue, saved) } };
}

async function check(worker: WorkerContext, { namespaceId, saved, lists }: Claim, stop: AbortSignal, note: Note) {
  const { db, config } = worker.services;
  const readLists = async (sql: Sql) => ({
    runs: await listLiveRuns(sql, config.name),
    checkpoints: await loadCheckpoints(sql, config.name, saved),
  });
  let isLeased = !lists;
  const lease = async () => {
    isLeased = true;
    await scheduleCheck(db, config.name, LEASE_MS);
  };
  try {
    // If Temporal is down or was emptied, stop here and not after a request for each job.
    if ((await refreshNamespaceId(worker.backend)) !== namespaceId) return;
    const { runs, checkpoints } = lists ?? (await transact(db, readLists));
    if (await restartIfRewound(worker, checkpoints).catch(note)) return;
    await compare(worker.backend, runs, lease, stop, note);
  } finally {
    if (isLeased) await scheduleCheck(db, config.name, (lists?.runs.length ?? MANY) * PAUSE.perJobMs).catch(note);
  }
}

/** Calls `lease` before each slow batch of repairs. */
async function compare(backend: Backend, runs: JobRun[], lease: () => Promise<void>, stop: AbortSignal, note: Note) {
  const repair = (suspects: JobRun[]) =>
    pLimit(AT_ONCE).map(suspects, async (run) => {
      if (!stop.aborted) await repairUnlessRunning(backend, run).catch(note);
    });
  await repair(sampleOf(runs, SAMPLE));
  if (runs.length <= SAMPLE) return;
  for (let from = 0; from < runs.length && !stop.aborted; from += BATCH) {
    const suspects = (await findUnlisted(backend, runs.slice(from, from + BATCH)).catch(note)) ?? [];
    if (suspects.length > AT_ONCE) await lease();
    await repair(suspects);
  }
}

async function repairUnlessRunning(backend: Backend, { workflowId, runId }: JobRun): Promise<void> {
  const latest = await describeRun(backend, workflowId);
  if (latest?.runId === runId && latest.status.name === 'RUNNING') return;
  const job = await findJob(backend.db, workflowId);
  if (job) await repairIfLost(backend, job);
}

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
