import { isUnasked } from '../../core/maintenance/attempts/config.js';
import type { ReadyAgent } from '../../core/kernel/agents/config.js';
import { reviveForChecks } from '../maintenance/cases/claims.js';
import type { Sql } from '../kernel/base/database.js';
import { notifyAdmins } from '../notifications/notifications.js';
import {
  activate,
  endWatch,
  findRelease,
  insertRelease,
  listActivations,
  lockOrCreateHead,
  setConfigured,
  type HeadRow,
} from './releases.js';

/** A config whose text has changed wins over whatever is active. One that has not leaves that alone. */
export async function deployRelease(
  sql: Sql,
  taskQueue: string,
  { info, definition, release, checks }: ReadyAgent,
): Promise<void> {
  const agent = info.id;
  await insertRelease(sql, agent, release);
  const head = await lockOrCreateHead(sql, agent, release.id);
  // After the head is locked, as in a job that is closing. The other way round, the two could deadlock.
  if (info.maintenance && checks) await reviveForChecks(sql, agent, checks.digest);
  if (head.epoch === 0) {
    await activate(sql, head, { releaseId: release.id, cause: 'deploy' });
    return;
  }
  const hasChanged = head.configId !== release.id;
  if (hasChanged) await setConfigured(sql, head, release.id);
  if (!info.maintenance) await endWatch(sql, head);
  if (head.releaseId === release.id) return;

  const isSelfMade = (await findRelease(sql, agent, head.releaseId))?.origin === 'maintenance';
  const lacksApproval = isSelfMade && !isUnasked(definition) && !(await wasApproved(sql, head));
  if (!hasChanged && !lacksApproval) return;
  const kind = isSelfMade ? 'self-made release' : 'release';
  const why = hasChanged
    ? "The config's text changed"
    : 'The agent now needs approval for a release, and nobody gave it';
  const note =
    head.releaseId === head.configId ? undefined : `${why}, so the config's replaces the ${kind} ${head.releaseId}.`;
  await activate(sql, head, { releaseId: release.id, cause: 'deploy', note });
  if (!note) return;
  const body = `${note} To see what that undoes:\nnpx longwatch releases diff ${agent} ${release.id}`;
  await notifyAdmins(sql, { taskQueue, agent }, { title: `A deploy replaced a ${kind} of ${agent}`, body });
}

async function wasApproved(sql: Sql, { agent, releaseId }: HeadRow): Promise<boolean> {
  return (await listActivations(sql, agent, { releaseId })).some(
    ({ actor, cause }) => actor !== null || cause === 'deploy',
  );
}
