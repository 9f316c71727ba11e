import { setTimeout as sleep } from 'node:timers/promises';
import type { Services } from '../activities/services.js';
import { findWithdrawals } from '../activities/withdrawals.js';
import { askTemporal, type Backend } from '../client/backend.js';
import { ignoreNotFound } from '../client/histories.js';
import { RECHECK } from '../core/approvals.js';
import { INTERVENE } from '../core/protocol.js';
import { warningOnce } from '../core/rounds.js';
import { listJobsWithApprovals } from '../store/approvals.js';
import { lockJob } from '../store/jobs.js';

const FIRST_WAIT_MS = 1000;
const LONGEST_WAIT_MS = 600_000;

/**
 * Runs as a worker starts. Finds the jobs with an approval that this config has made pointless, and signals each to
 * withdraw it, so that its workflow orders that against any answer. During a rolling deploy a worker with the old config
 * may take the signal and find nothing to do, so those jobs are signalled again until it is done.
 */
export async function recheckApprovals(backend: Backend, services: Services, stop: AbortSignal): Promise<void> {
  const { db, config, log } = services;
  const attempt = warningOnce((err) => log.warn({ err }, 'parked approvals could not be checked against the config'));
  const signalIfStale = async (id: string) => {
    const job = await lockJob(db, id);
    if (!job || job.ending || (await findWithdrawals(services, db, job)).length === 0) return false;
    await askTemporal(backend, ({ workflow }) => workflow.getHandle(id).signal(INTERVENE, { kind: RECHECK })).catch(
      ignoreNotFound,
    );
    return true;
  };

  let left: Set<string> | undefined;
  for (let waitMs = FIRST_WAIT_MS; !stop.aborted; waitMs = Math.min(2 * waitMs, LONGEST_WAIT_MS)) {
    await attempt(async (note) => {
      left ??= new Set(await listJobsWithApprovals(db, config.name));
      for (const id of left) if (!stop.aborted && (await signalIfStale(id).catch(note)) === false) left.delete(id);
    });
    if (left?.size === 0) return;
    await sleep(waitMs, undefined, { signal: stop }).catch(() => {});
  }
}
