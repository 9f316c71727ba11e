import { isAllowed } from '../../core/notifications/channel-hosts.js';
import { takeClearings } from '../../store/notifications/clearing.js';
import type { BaseServices } from '../kernel/base/services.js';
import { clearFromNtfy } from './send.js';

const PER_ROUND = 20;

/**
 * Clears resolved notifications from the devices that ntfy sent them to. Each is tried once, and a failure does not
 * count against the channel, because servers before ntfy 2.16 refuse the request.
 */
export async function clearResolved(
  { db, config, log }: Pick<BaseServices, 'db' | 'config' | 'log'>,
  stop: AbortSignal,
): Promise<void> {
  const due = await takeClearings(db, config.name, PER_ROUND);
  await Promise.all(
    due.map(async ({ notificationId, channelId: channel, target, role }) => {
      if (target?.type !== 'ntfy' || !isAllowed(config.notifications.published, role, target)) return;
      const failure = await clearFromNtfy(target, notificationId, stop);
      if (failure) log.debug({ channel }, `a resolved notification was not cleared: ${failure.error}`);
    }),
  );
}
