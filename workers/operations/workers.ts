// Compares the published config with those of the running workers, and with the one on disk.
import type { ServerOptions } from '../../client/kernel/base/servers.js';
import { findDifferences, fingerprintConfig } from '../../core/kernel/agents/config-fingerprints.js';
import type { ReadyConfig } from '../../core/kernel/agents/config.js';
import { listSome } from '../../core/kernel/base/warnings.js';
import { findPublishedConfig, type PublishedConfig } from '../../store/kernel/agents/published-configs.js';
import * as store from '../../store/kernel/agents/workers.js';
import { listWorkerConfigs } from '../../store/operations/workers.js';
import { readDatabase } from './database.js';
import { failure, ok, warning, type CheckResult } from './findings.js';

/** A poll lasts a minute, and Temporal lists a poller for some minutes after its last. */
export const POLLED_WITHIN_SECONDS = 90;

export interface Deployment {
  workers: store.WorkerRow[];
  published?: PublishedConfig;
}

export function readDeployment(options: ServerOptions, taskQueue: string): Promise<Deployment> {
  return readDatabase(options, async (db) => ({
    workers: await store.listWorkers(db, taskQueue),
    published: await findPublishedConfig(db, taskQueue),
  }));
}

/** `pollers` has the identities that polled Temporal lately. `deployment` is undefined if Postgres could not be read. */
export function diagnoseWorkers(queue: string, pollers: string[], deployment: Deployment | undefined): CheckResult[] {
  const rowOf = (id: string) => deployment?.workers.find((worker) => worker.id === id);
  const polling = pollers.filter((id) => rowOf(id)?.status !== 'stopped');
  const start = 'Start `longwatch worker` with its config.';
  if (polling.length === 0) return [failure('no_worker', `no worker polls the task queue ${queue}.`, start)];
  const polled = `${polling.length} polled the task queue ${queue} in the last ${POLLED_WITHIN_SECONDS} s`;
  if (!deployment) return [ok(`${polled}; their configs were not compared, which needs the current schema`)];

  const problems = compareLiveWorkers(deployment);
  const unknown = polling.filter((id) => !rowOf(id));
  if (unknown.length > 0) {
    const what = `${listSome(unknown)} polled the task queue ${queue} and reported no config, so it may run another than the published one.`;
    const remedy = `Upgrade or stop it: it has an earlier Longwatch or another database. A stopped one is listed for ${POLLED_WITHIN_SECONDS} s.`;
    problems.push(warning('worker_config_unknown', what, remedy));
  }
  if (problems.length > 0) return problems;
  const { length } = deployment.workers.filter(({ status }) => status === 'live');
  if (length > 0) return [ok(`${polled}; ${length} running, with the published config`)];
  const what = `${listSome(polling)} polled the task queue ${queue}, but has stopped reporting to Postgres.`;
  return [warning('worker_silent', what, 'Look at its log, and start it again if it has crashed.')];
}

/** One line for each config that live workers run. */
export async function describeConfigs(options: ServerOptions, taskQueue: string): Promise<CheckResult[]> {
  const configs = await readDatabase(options, (db) => listWorkerConfigs(db, taskQueue));
  return configs.map(({ id, isPublished, agents, workers }) => {
    const running = listSome(workers.map((worker) => worker.id));
    return ok(`${id} (${isPublished ? 'published' : 'older'}) has ${listSome(agents)}, and runs on ${running}`);
  });
}

function compareLiveWorkers({ workers, published }: Deployment): CheckResult[] {
  const live = workers.filter(({ status }) => status === 'live');
  if (!published || live.length === 0) return [];
  if (published.isOverwritten) {
    const what = `a worker of an earlier Longwatch or of another installation has published over the config of ${listSome(live.map(({ id }) => id))}.`;
    return [failure('worker_config_differs', what, 'Stop that worker, then restart one that has the right config.')];
  }
  return live.flatMap(({ id, fingerprint }) => {
    const differences = findDifferences(fingerprint, published.fingerprint);
    if (differences.length === 0) return [];
    return failure(
      'worker_config_differs',
      `the worker ${id} runs another config than the published one. They differ in ${listSome(differences)}.`,
      'Finish the deploy, or stop the workers that have the wrong config.',
    );
  });
}

/** Returns no result if the config on disk is the published one. */
export function diagnoseConfigOnDisk(config: ReadyConfig, { published }: Deployment): CheckResult[] {
  if (!published || published.isOverwritten) return [];
  const differences = findDifferences(fingerprintConfig(config, 'command'), published.fingerprint);
  if (differences.length === 0) return [];
  const what = `this config is not the published one. They differ in ${listSome(differences)}.`;
  return [warning('config_unpublished', what, 'If this is the one to run, restart the workers with it.')];
}
