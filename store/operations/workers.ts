import { findDifferences } from '../../core/kernel/agents/config-fingerprints.js';
import type { WorkerConfig } from '../../core/operations/workers.js';
import { findPublishedConfig } from '../kernel/agents/published-configs.js';
import { findOutline, listWorkers, type WorkerRow } from '../kernel/agents/workers.js';
import type { Sql } from '../kernel/base/database.js';

/** The live workers, grouped by config, newest config first. Without `taskQueue`, those of all installations. */
export async function listWorkerConfigs(sql: Sql, taskQueue?: string): Promise<WorkerConfig[]> {
  const live = (await listWorkers(sql, taskQueue))
    .filter(({ status }) => status === 'live')
    .sort((a, b) => +b.configSince - +a.configSince);
  const isAlike = (a: WorkerRow, b: WorkerRow) => a.taskQueue === b.taskQueue && a.configId === b.configId;
  const firsts = live.filter((worker) => live.find((other) => isAlike(worker, other)) === worker);
  return Promise.all(
    firsts.map(async (first) => {
      const [published, outline] = await Promise.all([
        findPublishedConfig(sql, first.taskQueue),
        findOutline(sql, first.id),
      ]);
      return {
        id: first.configId,
        installation: first.taskQueue,
        isPublished: published?.configId === first.configId,
        agents: outline?.agents.map(({ id }) => id) ?? [],
        differences: published ? findDifferences(first.fingerprint, published.fingerprint) : [],
        workers: live
          .filter((worker) => isAlike(worker, first))
          .map(({ id, startedAt, seenAt }) => ({
            id,
            startedAt: startedAt.toISOString(),
            seenAt: seenAt.toISOString(),
          })),
      };
    }),
  );
}
