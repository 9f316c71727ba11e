import type { Services } from '../../activities/kernel/base/services.js';
import { approvalsDigestOf, findWithdrawals } from '../../activities/kernel/approvals/withdrawals.js';
import { callTemporal } from '../../client/kernel/base/backend.js';
import { ignoreNotFound } from '../../client/kernel/jobs/histories.js';
import { INTERVENE, RECHECK } from '../../core/kernel/jobs/protocol.js';
import { backoffMs } from '../../core/kernel/base/backoff.js';
import { listUncheckedApprovals, markChecked, type UncheckedApprovals } from '../../store/kernel/calls/approvals.js';
import { lockJob } from '../../store/kernel/jobs/jobs.js';
import type { WorkerContext } from './feature.js';

const BACKOFF = { firstMs: 1000, maxMs: 600_000 };

/**
 * Runs when a worker starts, and whenever a config comes or goes. Finds the approvals that have become obsolete, and signals
 * their jobs to withdraw them, so that the workflow orders the withdrawal against any answer. A worker with another config
 * may handle the signal and do nothing, so the signal is repeated until the approval is withdrawn.
 */
export function recheckApprovals(worker: WorkerContext, stop: AbortSignal): Promise<void> {
  const { db, config, liveConfigs, rounds } = worker.services;
  let current: { digest: string; left: Set<UncheckedApprovals>; tries: number; nextAt: number } | undefined;
  return rounds.run(
    {
      what: 'checking parked approvals against the config',
      query: (sql) => liveConfigs.read(sql),
      async handle(configs, note) {
        // One worker is enough for each config.
        if (!configs.some(({ workerId }) => workerId === liveConfigs.workerId)) return undefined;
        const digest = approvalsDigestOf(configs);
        if (digest !== current?.digest) {
          const unchecked = await listUncheckedApprovals(db, config.name, digest, await jobsToRecheck(worker.services));
          current = { digest, left: new Set(unchecked), tries: 0, nextAt: 0 };
        }
        if (Date.now() >= current.nextAt) {
          for (const each of current.left)
            if (!stop.aborted && (await check(worker, each, digest).catch(note))) current.left.delete(each);
          current.nextAt = Date.now() + backoffMs(BACKOFF, ++current.tries);
        }
        return current.left.size > 0 ? current.nextAt - Date.now() : undefined;
      },
    },
    stop,
  );
}

/** Returns true once the job has nothing to withdraw. */
async function check({ backend, services }: WorkerContext, { jobId, ids }: UncheckedApprovals, digest: string) {
  const { db } = services;
  const job = await lockJob(db, jobId);
  if (!job || job.ending || (await findWithdrawals(services, db, job)).length === 0) {
    await markChecked(db, ids, digest);
    return true;
  }
  await callTemporal(backend, ({ workflow }) => workflow.getHandle(jobId).signal(INTERVENE, { kind: RECHECK })).catch(
    ignoreNotFound,
  );
  return false;
}

async function jobsToRecheck(services: Services): Promise<string[]> {
  return (await Promise.all(services.features.flatMap(({ guard }) => guard?.jobsToRecheck?.(services) ?? []))).flat();
}
