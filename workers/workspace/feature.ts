import { destroyInstance, environmentsOf } from '../../activities/workspace/clean-up.js';
import { claimUnusedInstances } from '../../store/workspace/instances.js';
import type { BackgroundTask, WorkerFeature } from '../kernel/feature.js';

/** An SSH server starts to refuse connections when ten are logging in at once. */
const AT_ONCE = 5;
const TRY_LIMIT_MS = 50_000;
const RETRY_MS = 60_000;

/** Destroys the instances of jobs that have ended or were deleted, and those whose worker was lost. */
const destroyUnusedInstances: BackgroundTask = async ({ services }, stop) => {
  const environments = [...environmentsOf(services.config).keys()];
  if (environments.length === 0) return;
  const claim = { taskQueue: services.config.name, environments, limit: AT_ONCE, retryMs: RETRY_MS };
  await services.rounds.run(
    {
      what: "destroying an environment's instance",
      query: (sql) => claimUnusedInstances(sql, claim),
      async handle(rows, note) {
        await Promise.all(rows.map((row) => destroyInstance(services, row, TRY_LIMIT_MS, stop).catch(note)));
        return rows.length === AT_ONCE ? 0 : undefined;
      },
    },
    stop,
  );
};

export const workspaceWorker: WorkerFeature = { tasks: [destroyUnusedInstances] };
