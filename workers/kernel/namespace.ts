// An installation runs in one Temporal namespace at a time. It moves to another only when no live worker is left in the first.
import { randomUUID } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import type { Backend } from '../../client/kernel/base/backend.js';
import { locationOf, refreshNamespaceId, wrongNamespace } from '../../client/kernel/base/namespaces.js';
import { abortWith, within } from '../../core/kernel/base/timeouts.js';
import { transact } from '../../store/kernel/base/transactions.js';
import * as store from '../../store/kernel/jobs/namespaces.js';
import { restartJobs } from '../../store/kernel/jobs/restarts.js';
import { repeat, type BackgroundTask } from './feature.js';
import { ensureSearchAttributes } from './search-attributes.js';

const REPORT_EVERY_MS = 5000;
/** Temporal is asked more often than Postgres is told, and a change is reported at once. */
const ASK_EVERY_MS = REPORT_EVERY_MS / 3;
const ASK_TIMEOUT_MS = 2000;
const RETRY_MS = 500;
/** A namespace that was just created may not take search attributes yet. */
const ATTRIBUTE_TRIES = 5;
const LAST_REPORT_MS = 1000;

/**
 * Call this before a starting worker does anything else. It throws `wrong_namespace` if the installation's live workers are
 * in another namespace. Returns the task that the worker must then run.
 */
export async function joinNamespace(backend: Backend, taskQueue: string): Promise<BackgroundTask> {
  const workerId = randomUUID();
  const own = { taskQueue, namespaceId: backend.namespaceId, location: locationOf(backend) };
  // If Postgres was unreachable, they are about to report.
  if (await store.hasSilentWorkersElsewhere(backend.db, own)) await sleep(1.2 * REPORT_EVERY_MS);
  // The other workers may have just crashed, or be about to see that their Temporal was emptied.
  const giveUpAt = Date.now() + store.SILENT_SECONDS * 1000 + ASK_TIMEOUT_MS;
  for (let first: Date | undefined; ; await sleep(RETRY_MS)) {
    const used = await enter(backend, workerId, own);
    if (!used) return stayInNamespace(workerId, own);
    first ??= used.confirmedAt;
    if (used.confirmedAt > first || Date.now() > giveUpAt) throw wrongNamespace(backend, used);
  }
}

/** Joins `own`, and moves the installation there if need be. Returns the namespace in use instead, if it has live workers. */
function enter(backend: Backend, workerId: string, own: store.Namespace) {
  const { taskQueue } = own;
  return transact(backend.db, async (sql) => {
    await store.insertNamespace(sql, own);
    const before = await store.lockNamespace(sql, taskQueue);
    if (before && before.namespaceId !== own.namespaceId) {
      const used = (await store.listNamespacesInUse(sql)).find((each) => each.taskQueue === taskQueue);
      if (used) return used;
      await store.changeNamespace(sql, own);
      const { length } = await restartJobs(sql, taskQueue);
      const [title, what] =
        before.location === own.location
          ? ['Temporal lost its data', `Temporal was emptied or replaced: ${own.location} is a new one.`]
          : ['The workers moved to another Temporal namespace', `They left ${before.location} for ${own.location}.`];
      const message = `${what} Every live job (${length}) was restarted from the database, and the Schedules are created again.`;
      await store.reportLoss(sql, { taskQueue, title, message }, 'whole', backend.lifecycle);
    }
    await store.reportConnection(sql, workerId, own, true);
    return undefined;
  });
}

/** Reports the worker's namespace, and follows it to a new one if Temporal is emptied or replaced. Fails if the jobs move away. */
function stayInNamespace(workerId: string, joined: store.Namespace): BackgroundTask {
  return async ({ backend, services }, stop) => {
    const { db, log } = services;
    let own = joined;
    let memberOf = own.namespaceId;
    let triesLeft = 0;
    let reportAt = 0;
    const over = new AbortController();
    const detach = abortWith(stop, over);
    await repeat(
      { everyMs: ASK_EVERY_MS, what: "checking Temporal's namespace", log, stop: over.signal },
      async (note) => {
        // Report even while Temporal is down, or a worker that is connected to another could take the jobs.
        const namespaceId = await within(ASK_TIMEOUT_MS, () => refreshNamespaceId(backend)).catch(note);
        if (namespaceId && namespaceId !== own.namespaceId)
          [own, triesLeft] = [{ ...own, namespaceId }, ATTRIBUTE_TRIES];
        if (triesLeft > 0) {
          // A workflow that sets an unregistered search attribute is stuck, so this comes before the jobs restart.
          services.searchable = await ensureSearchAttributes(backend, log);
          triesLeft = services.searchable ? 0 : triesLeft - 1;
        }
        if (namespaceId === memberOf && performance.now() < reportAt) return;
        reportAt = 0;
        const used = await store.reportConnection(db, workerId, own, Boolean(namespaceId));
        if (used?.namespaceId !== own.namespaceId) {
          // The installation moved away while this worker was cut off. It must not take the jobs back by itself.
          // If the address is unchanged and Temporal is not answering, it may only have been emptied, so keep waiting.
          const hasMovedAway = used && own.namespaceId === memberOf && (namespaceId || used.location !== own.location);
          if (hasMovedAway) return over.abort(wrongNamespace(backend, used));
          if (!namespaceId || (await enter(backend, workerId, own))) return;
        }
        if (memberOf !== own.namespaceId) log.warn('Temporal was emptied or replaced; jobs restart from the database');
        memberOf = own.namespaceId;
        reportAt = performance.now() + REPORT_EVERY_MS - ASK_EVERY_MS / 2;
      },
    );
    // If this fails, the worker counts as gone once it has been silent for long enough.
    await within(LAST_REPORT_MS, () => store.deleteConnection(db, workerId)).catch(() => {});
    detach();
    if (!stop.aborted) throw over.signal.reason;
  };
}
