import type { Release } from '../core/releases/releases.js';
import type { Sql } from './database.js';
import { notifyAdmins } from './notifications.js';
import { activate, findRelease, insertRelease, lockOrCreateHead, setConfigured } from './releases.js';

/** A config whose text has changed wins over whatever is active. One that has not leaves that alone. */
export async function deployRelease(
  sql: Sql,
  origin: { taskQueue: string; agent: string },
  release: Release,
): Promise<void> {
  const { agent } = origin;
  await insertRelease(sql, agent, release);
  const head = await lockOrCreateHead(sql, agent, release.id);
  if (head.epoch === 0) {
    await activate(sql, head, { releaseId: release.id, cause: 'deploy' });
    return;
  }
  if (head.configId === release.id) return;
  await setConfigured(sql, head, release.id);
  if (head.releaseId === release.id) return;

  const wasChosen = head.releaseId !== head.configId;
  const kind =
    (await findRelease(sql, agent, head.releaseId))?.origin === 'maintenance' ? 'self-made release' : 'release';
  const note = wasChosen ? `The config's text changed, so it replaces the ${kind} ${head.releaseId}.` : undefined;
  await activate(sql, head, { releaseId: release.id, cause: 'deploy', note });
  if (!note) return;
  const body = `${note} To see what that undoes:\nnpx longwatch releases diff ${agent} ${release.id}`;
  await notifyAdmins(sql, origin, { title: `A deploy replaced a ${kind} of ${agent}`, body });
}
