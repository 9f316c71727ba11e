// Destroys instances that no lease holds.
import type { ReadyConfig } from '../../core/kernel/agents/config.js';
import type { ReadyShell } from '../../core/workspace/config.js';
import type { Environment } from '../../core/workspace/environment.js';
import { forgetInstance, listLostInstances, type InstanceRow } from '../../store/workspace/instances.js';
import type { BaseServices } from '../kernel/base/services.js';
import { reasonOf } from './file-errors.js';
import { logIfLive, pollWorkspace } from './locking.js';
import { limited } from './time-limits.js';

/** How long a job waits for an instance to be destroyed. After that, a background task takes over. */
export const DESTROY_WITHIN_MS = 15_000;

export function shellsOf({ agents }: ReadyConfig): ReadyShell[] {
  return [...agents.values()].flatMap(
    ({ environment }) => (environment && 'workspace' in environment && environment.workspace.shell) || [],
  );
}

/** The environments that the config names. The local one is not among them. */
export function environmentsOf(config: ReadyConfig): Map<string, Environment> {
  return new Map(shellsOf(config).flatMap(({ environment }) => (environment ? [[environment.name, environment]] : [])));
}

/** Destroys an instance and deletes its row. It leaves both if this worker's config lacks the environment. */
export async function destroyInstance(
  { config, db }: BaseServices,
  { id, environment: name }: InstanceRow,
  limitMs: number,
  stop: AbortSignal,
): Promise<void> {
  const environment = environmentsOf(config).get(name);
  if (!environment) return;
  await limited((signal) => environment.destroy(id, signal), stop, limitMs);
  await forgetInstance(db, id);
}

/** Ends what a lost worker left running for a job that is about to park or end. The job goes on even if that fails. */
export async function destroyLostInstances(base: BaseServices, jobId: string, signal: AbortSignal): Promise<void> {
  const lost = await pollWorkspace(base, { jobId, signal }, (sql) => listLostInstances(sql, jobId));
  const failures: unknown[] = [];
  await Promise.all(
    lost.map((row) => destroyInstance(base, row, DESTROY_WITHIN_MS, signal).catch((error) => failures.push(error))),
  );
  if (failures.length === 0) return;
  const message = `An instance of the environment was lost, and could not be destroyed (${reasonOf(failures[0])}). Its processes may still run. Longwatch keeps trying.`;
  await pollWorkspace(base, { jobId, signal }, async (sql) => {
    await logIfLive(sql, jobId, 'environment_unreachable', message);
    return true;
  });
}
