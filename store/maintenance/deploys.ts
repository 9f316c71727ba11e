import type { ReadyAgent } from '../../core/kernel/agents/config.js';
import { skipsApproval } from '../../core/maintenance/attempts/config.js';
import type { Sql } from '../kernel/base/database.js';
import { activateConfigured } from '../releases/deploys.js';
import { endProbation, findRelease, listActivations, lockOrCreateHead, type HeadRow } from '../releases/releases.js';
import { readyCasesForNewChecks } from './cases/claims.js';

/** Applies a deploy's `maintenance` and `checks`. It runs after `deployRelease`, in the same transaction. */
export async function deployMaintenance(sql: Sql, taskQueue: string, agent: ReadyAgent): Promise<void> {
  const { info, definition, release, checks } = agent;
  const head = await lockOrCreateHead(sql, info.id, release.id);
  // Cases are updated after the head is locked, as when a job closes. The opposite order could deadlock.
  if (info.maintenance && checks) await readyCasesForNewChecks(sql, info.id, checks.digest);
  if (!info.maintenance) await endProbation(sql, head);

  if (head.releaseId === release.id || skipsApproval(definition)) return;
  const isSelfMade = (await findRelease(sql, info.id, head.releaseId))?.origin === 'maintenance';
  const why = 'The agent began to need approval for a release, and nobody had given it';
  if (isSelfMade && !(await wasApproved(sql, head))) await activateConfigured(sql, taskQueue, head, release.id, why);
}

async function wasApproved(sql: Sql, { agent, releaseId }: HeadRow): Promise<boolean> {
  const activations = await listActivations(sql, agent, { releaseId });
  return activations.some(({ actor, cause }) => actor !== null || cause === 'deploy');
}
