import { setMaxListeners } from 'node:events';
import { warningOnce } from '../../core/kernel/base/warn-once.js';
import { untilAborted } from '../../core/kernel/base/timeouts.js';
import { outboxOf } from '../../store/notifications/notifications.js';
import { leaseChannels, type Lease } from '../../store/notifications/outbox.js';
import type { BaseServices } from '../kernel/base/services.js';
import { deliverNext } from './deliver.js';
import { SEND_TIMEOUT_MS } from './send.js';

const LEASE_MS = 3 * SEND_TIMEOUT_MS;
const MAX_CONCURRENT_CHANNELS = 200;
const CLOSE_STEP_MS = 1000;

/** Delivers on every channel that has pending deliveries, each independently. Returns a function that stops it. */
export function startDelivering(base: BaseServices): () => Promise<void> {
  const { db, changes, config, log } = base;
  const [closing, cutOff] = [new AbortController(), new AbortController()];
  setMaxListeners(0, cutOff.signal);
  const draining = new Set<Promise<void>>();
  const lease = (limit: number, id?: string) => leaseChannels(db, config.name, { id, limit, forMs: LEASE_MS });

  async function drain(first: Lease): Promise<void> {
    for (let held: Lease | undefined = first; held; [held] = await lease(1, first.channelId)) {
      await deliverNext(base, held, cutOff.signal);
      if (closing.signal.aborted) return;
    }
  }

  const attempt = warningOnce((err) => log.warn({ err }, 'reading the outbox failed, and will be retried'));
  const watching = changes.until(outboxOf(config.name), closing.signal, async () => {
    await attempt(async () => {
      for (const held of await lease(MAX_CONCURRENT_CHANNELS - draining.size)) {
        const running: Promise<void> = drain(held)
          .catch((err: unknown) =>
            log.warn({ err, channel: held.channelId }, 'a delivery is retried when its lease expires'),
          )
          .finally(() => draining.delete(running));
        draining.add(running);
      }
    });
    return undefined;
  });

  return async () => {
    closing.abort();
    const finished = watching.then(() => Promise.all(draining));
    // An aborted send may arrive twice. So sends get a moment to finish, and then another to release their leases.
    await untilAborted(finished, AbortSignal.timeout(CLOSE_STEP_MS));
    cutOff.abort();
    await untilAborted(finished, AbortSignal.timeout(CLOSE_STEP_MS));
  };
}
