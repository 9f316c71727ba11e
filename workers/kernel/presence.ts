// A worker's reports that it is running, and with which config. `longwatch doctor` reads them.
import { randomBytes } from 'node:crypto';
import { hostname } from 'node:os';
import { setTimeout as sleep } from 'node:timers/promises';
import type { Services } from '../../activities/kernel/base/services.js';
import { fingerprintConfig, type ConfigLoader } from '../../core/kernel/agents/config-fingerprints.js';
import { warningOnce } from '../../core/kernel/base/warn-once.js';
import { within } from '../../core/kernel/base/timeouts.js';
import * as store from '../../store/kernel/agents/workers.js';

const LAST_REPORT_MS = 1000;

/** Call this after the worker has published its config, and before it starts polling. */
export async function registerWorker({ db, config }: Services, loader: ConfigLoader): Promise<store.WorkerReport> {
  // A restarted container keeps its process id and host name, so those alone do not tell two workers apart.
  const id = `${process.pid}@${hostname()}/${randomBytes(3).toString('hex')}`;
  const report = { id, taskQueue: config.name, fingerprint: fingerprintConfig(config, loader) };
  await store.recordPublishedConfig(db, report);
  await store.reportWorker(db, report);
  await store.deleteOldWorkers(db);
  return report;
}

export async function keepReporting({ db, log }: Services, report: store.WorkerReport, stop: AbortSignal) {
  const attempt = warningOnce((err) => log.warn({ err }, 'the worker could not report itself, and keeps trying'));
  while (await sleep(store.REPORT_EVERY_MS, true, { signal: stop }).catch(() => false))
    await attempt(() => store.reportWorker(db, report));
  // If this fails, the worker counts as gone once it has missed three reports.
  await within(LAST_REPORT_MS, () => store.markWorkerStopped(db, report.id)).catch(() => {});
}
