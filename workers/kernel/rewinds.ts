// Detects a Temporal that was restored from an older backup. Its workflows then look healthy, but are behind their jobs' rows.
import { isDeepStrictEqual } from 'node:util';
import { callTemporal, type Backend } from '../../client/kernel/base/backend.js';
import { repairInNamespace } from '../../client/kernel/base/namespaces.js';
import { ignoreNotFound } from '../../client/kernel/jobs/histories.js';
import type { Sql } from '../../store/kernel/base/database.js';
import { clearCheckpoints, reportLoss, saveCheckpoints, type Checkpoint } from '../../store/kernel/jobs/namespaces.js';
import { listLastActiveRuns, restartJobs, withJobIds, type JobRun } from '../../store/kernel/jobs/restarts.js';
import type { WorkerContext } from './feature.js';
import { ensureSearchAttributes } from './search-attributes.js';

const CHECKPOINTS = 3;
/** A workflow task's Scheduled and Started events. Temporal may show these and then discard them. */
const TRANSIENT_EVENTS = new Set<unknown>([5, 6]);

export interface Checkpoints {
  saved: Checkpoint[];
  /** Those of `saved` that Temporal should still have. */
  expected: (Checkpoint & JobRun)[];
  /** The runs to take the next checkpoints from. */
  active: (JobRun & Pick<Checkpoint, 'jobSeq'>)[];
}

export async function loadCheckpoints(sql: Sql, taskQueue: string, saved: Checkpoint[]): Promise<Checkpoints> {
  const [expected, active] = await Promise.all([
    withJobIds(sql, taskQueue, saved),
    listLastActiveRuns(sql, taskQueue, CHECKPOINTS),
  ]);
  return { saved, expected, active };
}

/**
 * The checkpoints are the last events of the jobs that were active last. If Temporal still has those, it has everything
 * older too, and new ones are saved. Otherwise any job may be behind, so all are restarted, and this returns true.
 */
export async function restartIfRewound(
  worker: WorkerContext,
  { saved, expected, active }: Checkpoints,
): Promise<boolean> {
  const { backend } = worker;
  const { db, config } = worker.services;
  const found = await Promise.all(expected.map((each) => readLastEvent(backend, each, each.eventId)));
  const isChanged = found.some((event, at) => event && event.eventTime !== expected[at]?.eventTime);
  // One missing run may have been deleted by hand, which says nothing about the others.
  const areAllMissing = found.length > 1 && found.every((event) => !event);
  if (isChanged || areAllMissing) {
    await restartAll(worker, saved);
    return true;
  }
  const events = await Promise.all(active.map((run) => readLastEvent(backend, run)));
  const next = events.filter((event) => event !== undefined);
  if (!isDeepStrictEqual(next, saved)) await saveCheckpoints(db, config.name, next);
  return false;
}

/** The last event of a run whose id is at most `upTo`. Returns undefined if Temporal does not have the run. */
async function readLastEvent(
  backend: Backend,
  { workflowId, runId, jobSeq }: JobRun & Pick<Checkpoint, 'jobSeq'>,
  upTo = Infinity,
): Promise<Checkpoint | undefined> {
  const request = { namespace: backend.settings.namespace, execution: { workflowId, runId } };
  let nextPageToken: Uint8Array | undefined;
  do {
    const maximumPageSize = nextPageToken ? 100 : 3;
    const page = await callTemporal(backend, ({ workflowService }) =>
      workflowService.getWorkflowExecutionHistoryReverse({ ...request, maximumPageSize, nextPageToken }),
    ).catch(ignoreNotFound);
    const { eventId, eventTime } =
      page?.history?.events?.find((event) => Number(event.eventId) <= upTo && !TRANSIENT_EVENTS.has(event.eventType)) ??
      {};
    if (eventTime)
      return {
        jobSeq,
        runId,
        eventId: Number(eventId),
        eventTime: `${Number(eventTime.seconds)}s ${eventTime.nanos}ns`,
      };
    nextPageToken = page?.nextPageToken;
  } while (nextPageToken?.length);
  return undefined;
}

async function restartAll({ backend, services }: WorkerContext, saved: Checkpoint[]): Promise<void> {
  const taskQueue = services.config.name;
  services.searchable = await ensureSearchAttributes(backend, services.log);
  await repairInNamespace(backend, taskQueue, async (sql) => {
    // Another worker may have restarted the jobs meanwhile.
    if (!(await clearCheckpoints(sql, taskQueue, saved))) return;
    const { length } = await restartJobs(sql, taskQueue);
    const message = `Temporal no longer has the latest events of some workflows, as after a restore from a backup. Every live job (${length}) was restarted from the database.`;
    await reportLoss(sql, { taskQueue, title: 'Temporal lost recent history', message }, 'part', backend.lifecycle);
  });
}
