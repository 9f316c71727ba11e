import type { ReadyAgent } from '../../core/kernel/agents/config.js';
import type { Sql } from '../kernel/base/database.js';
import { notifyAdmins } from '../notifications/notifications.js';
import { activate, findRelease, insertRelease, lockOrCreateHead, setConfigured, type HeadRow } from './releases.js';

/** If the config's text has changed, it replaces the active release. If not, the active release stays. */
export async function deployRelease(sql: Sql, taskQueue: string, { info, release }: ReadyAgent): Promise<void> {
  await insertRelease(sql, info.id, release);
  const head = await lockOrCreateHead(sql, info.id, release.id);
  if (head.epoch === 0) {
    await activate(sql, head, { releaseId: release.id, cause: 'deploy' });
    return;
  }
  if (head.configId === release.id) return;
  await setConfigured(sql, head, release.id);
  if (head.releaseId !== release.id)
    await activateConfigured(sql, taskQueue, head, release.id, "The config's text changed");
}

/** Activates the config's release. If that replaces one which did not come from a config, the admins are notified of `why`. */
export async function activateConfigured(
  sql: Sql,
  taskQueue: string,
  head: HeadRow,
  releaseId: string,
  why: string,
): Promise<void> {
  const { agent } = head;
  const kind =
    (await findRelease(sql, agent, head.releaseId))?.origin === 'maintenance' ? 'self-made release' : 'release';
  const note =
    head.releaseId === head.configId
      ? undefined
      : `${why}, so the config's release replaced the ${kind} ${head.releaseId}.`;
  await activate(sql, head, { releaseId, cause: 'deploy', note });
  if (!note) return;
  const body = `${note} To see what that undid:\nnpx longwatch releases diff ${agent} ${releaseId} --from ${head.releaseId}`;
  await notifyAdmins(sql, { taskQueue, agent }, { title: `A deploy replaced a ${kind} of ${agent}`, body });
}
