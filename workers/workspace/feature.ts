import { destroyInstance, environmentsOf } from '../../activities/workspace/clean-up.js';
import { untilAborted } from '../../core/kernel/base/timeouts.js';
import type { Sql } from '../../store/kernel/base/database.js';
import { claimUnusedInstances, type InstanceRow } from '../../store/workspace/instances.js';
import type { BackgroundTask, WorkerFeature } from '../kernel/feature.js';

/** An SSH server starts to refuse connections when ten are logging in at once. */
const AT_ONCE = 5;
const TRY_LIMIT_MS = 50_000;
const RETRY_MS = 60_000;
/** How long a stopping worker goes on destroying instances. */
const STOP_LIMIT_MS = 5000;
const WHAT = "destroying an environment's instance";

/** Destroys the instances of jobs that have ended or were deleted, and those whose worker was lost. */
const destroyUnusedInstances: BackgroundTask = async ({ services }, stop) => {
  const { config, db, log, rounds } = services;
  const environments = [...environmentsOf(config).keys()];
  if (environments.length === 0 || stop.aborted) return;
  const claim = (sql: Sql) =>
    claimUnusedInstances(sql, { taskQueue: config.name, environments, limit: AT_ONCE, retryMs: RETRY_MS });
  const giveUp = new AbortController();
  let timer: NodeJS.Timeout | undefined;
  stop.addEventListener('abort', () => (timer = setTimeout(() => giveUp.abort(), STOP_LIMIT_MS)), { once: true });

  /** Returns whether more may be waiting. */
  async function destroy(rows: InstanceRow[], note: (error: unknown) => void): Promise<boolean> {
    await Promise.all(rows.map((row) => destroyInstance(services, row, TRY_LIMIT_MS, giveUp.signal).catch(note)));
    return rows.length === AT_ONCE && !giveUp.signal.aborted;
  }

  await rounds.run(
    { what: WHAT, query: claim, handle: async (rows, note) => ((await destroy(rows, note)) ? 0 : undefined) },
    stop,
  );

  // A test or a script stops its worker as soon as its job has ended, and no other worker may follow.
  const warn = (err: unknown) => log.warn({ err }, `${WHAT} failed, and is left to the next worker`);
  async function destroyTheRest(): Promise<void> {
    for (let hasMore = !giveUp.signal.aborted; hasMore;) hasMore = await destroy(await claim(db), warn);
  }
  await untilAborted(destroyTheRest().catch(warn), giveUp.signal);
  clearTimeout(timer);
};

export const workspaceWorker: WorkerFeature = { tasks: [destroyUnusedInstances] };
