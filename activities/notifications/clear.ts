import { isAllowed } from '../../core/notifications/channel-hosts.js';
import { takeClearings, type Clearing } from '../../store/notifications/clearing.js';
import type { RoundTask } from '../kernel/base/rounds.js';
import type { BaseServices } from '../kernel/base/services.js';
import { clearFromNtfy } from './send.js';

const PER_ROUND = 20;

/**
 * Clears resolved notifications from the devices that ntfy sent them to. Each is tried once, and a failure does not
 * count against the channel, because servers before ntfy 2.16 refuse the request.
 */
export function clearingResolved(
  { config, log }: Pick<BaseServices, 'config' | 'log'>,
  stop: AbortSignal,
): RoundTask<Clearing[]> {
  async function clear({ notificationId, channelId: channel, target, role }: Clearing): Promise<void> {
    if (target?.type !== 'ntfy' || !isAllowed(config.notifications.published, role, target)) return;
    const failure = await clearFromNtfy(target, notificationId, stop);
    if (failure) log.debug({ channel }, `a resolved notification was not cleared: ${failure.error}`);
  }
  return {
    what: 'clearing resolved messages',
    query: (sql) => takeClearings(sql, config.name, PER_ROUND),
    async handle(due) {
      await Promise.all(due.map(clear));
    },
  };
}
