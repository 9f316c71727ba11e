// Keeps a process from acting in a Temporal namespace other than the one that its database's workers use.
import { LongwatchError } from '../../../core/kernel/base/errors.js';
import type { Sql } from '../../../store/kernel/base/database.js';
import {
  findNamespace,
  listNamespacesInUse,
  lockNamespace,
  type Namespace,
} from '../../../store/kernel/jobs/namespaces.js';
import { transact } from '../../../store/kernel/base/transactions.js';
import { checkTemporal, type Backend, type Temporal } from './backend.js';

export function locationOf({ settings }: Temporal): string {
  return `the namespace ${settings.namespace} at ${settings.connection.address}`;
}

export function wrongNamespace(server: Temporal, { taskQueue, location }: Namespace): LongwatchError {
  const here = locationOf(server);
  const there =
    location === here
      ? 'another one of that name and address. If Temporal was just emptied, the workers follow within seconds'
      : location;
  return new LongwatchError(
    'wrong_namespace',
    `this process is connected to ${here}, but the jobs of ${taskQueue} run in ${there}. Check the TEMPORAL_* variables; or, to move the jobs here, stop all workers there and then start one here.`,
  );
}

/** Asks Temporal again, because the id changes when Temporal is emptied. */
export async function refreshNamespaceId(backend: Backend): Promise<string> {
  return (backend.namespaceId = await checkTemporal(backend));
}

/** Call this before starting or changing anything in Temporal. It also throws if the database was just restored. */
export async function requireNamespace(backend: Backend, taskQueue: string): Promise<void> {
  const used = await findNamespace(backend.db, taskQueue);
  if (!used || used.namespaceId === backend.namespaceId) return;
  if (used.namespaceId !== (await refreshNamespaceId(backend))) throw wrongNamespace(backend, used);
}

/**
 * Runs the transaction that repairs what Temporal was found to lack, once it is sure that the right Temporal was asked.
 * It does nothing if no worker has recorded a namespace yet.
 */
export async function repairInNamespace<T>(
  backend: Backend,
  taskQueue: string,
  repair: (sql: Sql) => Promise<T>,
): Promise<T | undefined> {
  const namespaceId = await refreshNamespaceId(backend);
  return transact(backend.db, async (sql) => {
    const used = await lockNamespace(sql, taskQueue);
    if (used && used.namespaceId !== namespaceId) throw wrongNamespace(backend, used);
    return used && repair(sql);
  });
}

/** For a process that serves all of a database's installations. Throws if workers are live, and none is in this namespace. */
export async function requireAnyNamespace(sql: Sql, server: Temporal, namespaceId: string): Promise<void> {
  const used = await listNamespacesInUse(sql);
  if (used[0] && !used.some((each) => each.namespaceId === namespaceId)) throw wrongNamespace(server, used[0]);
}
