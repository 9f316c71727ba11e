import { setTimeout as sleep } from 'node:timers/promises';
import type { Services } from '../../activities/kernel/base/services.js';
import { configDigest, findWithdrawals } from '../../activities/kernel/approvals/withdrawals.js';
import { callTemporal } from '../../client/kernel/base/backend.js';
import { ignoreNotFound } from '../../client/kernel/jobs/histories.js';
import { RECHECK } from '../../core/kernel/calls/approvals.js';
import { INTERVENE } from '../../core/kernel/jobs/protocol.js';
import { warningOnce } from '../../core/kernel/base/warn-once.js';
import { backoffMs } from '../../core/kernel/base/backoff.js';
import { listUncheckedApprovals, markChecked, type UncheckedApprovals } from '../../store/kernel/calls/approvals.js';
import { lockJob } from '../../store/kernel/jobs/jobs.js';
import type { WorkerContext } from './feature.js';

const BACKOFF = { firstMs: 1000, maxMs: 600_000 };

/**
 * Runs when a worker starts. Finds the approvals that this config has made obsolete, and signals their jobs to withdraw
 * them, so that the workflow orders the withdrawal against any answer. During a rolling deploy, a worker with the old config
 * may handle the signal and do nothing, so the signal is repeated until the approval is withdrawn.
 */
export async function recheckApprovals({ backend, services }: WorkerContext, stop: AbortSignal): Promise<void> {
  const { db, config, log } = services;
  const attempt = warningOnce((err) => log.warn({ err }, 'parked approvals could not be checked against the config'));
  const digest = configDigest(services);
  /** Returns true once the job has nothing to withdraw. */
  const check = async ({ jobId, ids }: UncheckedApprovals) => {
    const job = await lockJob(db, jobId);
    if (!job || job.ending || (await findWithdrawals(services, db, job)).length === 0) {
      await markChecked(db, ids, digest);
      return true;
    }
    await callTemporal(backend, ({ workflow }) => workflow.getHandle(jobId).signal(INTERVENE, { kind: RECHECK })).catch(
      ignoreNotFound,
    );
    return false;
  };

  let left: Set<UncheckedApprovals> | undefined;
  for (let round = 1; !stop.aborted; round++) {
    await attempt(async (note) => {
      left ??= new Set(await listUncheckedApprovals(db, config.name, digest, await jobsToRecheck(services)));
      for (const each of left) if (!stop.aborted && (await check(each).catch(note)) === true) left.delete(each);
    });
    if (left?.size === 0) return;
    await sleep(backoffMs(BACKOFF, round), undefined, { signal: stop }).catch(() => {});
  }
}

async function jobsToRecheck(services: Services): Promise<string[]> {
  return (await Promise.all(services.features.flatMap(({ guard }) => guard?.jobsToRecheck?.(services) ?? []))).flat();
}
