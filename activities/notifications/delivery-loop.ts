import { setMaxListeners } from 'node:events';
import { untilAborted } from '../../core/kernel/base/timeouts.js';
import type { Sql } from '../../store/kernel/base/database.js';
import { outboxOf } from '../../store/notifications/notifications.js';
import { findNextRetryMs, leaseChannels, type Lease } from '../../store/notifications/outbox.js';
import { SOON_MS } from '../kernel/base/rounds.js';
import type { BaseServices } from '../kernel/base/services.js';
import { deliverNext } from './deliver.js';
import { SEND_TIMEOUT_MS } from './send.js';

const LEASE_MS = 3 * SEND_TIMEOUT_MS;
const MAX_CONCURRENT_CHANNELS = 200;
const CLOSE_STEP_MS = 1000;

/** Delivers on every channel that has pending deliveries, each independently. Returns a function that stops it. */
export function startDelivering(base: BaseServices): () => Promise<void> {
  const { db, rounds, config, log } = base;
  const [closing, cutOff] = [new AbortController(), new AbortController()];
  setMaxListeners(0, cutOff.signal);
  const draining = new Set<Promise<void>>();
  const lease = (sql: Sql, limit: number, id?: string) =>
    leaseChannels(sql, config.name, { id, limit, forMs: LEASE_MS });

  async function drain(first: Lease): Promise<void> {
    for (let held: Lease | undefined = first; held; [held] = await lease(db, 1, first.channelId)) {
      await deliverNext(base, held, cutOff.signal);
      if (closing.signal.aborted) return;
    }
  }

  const watching = rounds.run(
    {
      what: 'reading the outbox',
      hint: outboxOf(config.name),
      query: (sql) =>
        Promise.all([lease(sql, MAX_CONCURRENT_CHANNELS - draining.size), findNextRetryMs(sql, config.name)]),
      async handle([leases, nextRetryMs]) {
        for (const held of leases) {
          const running: Promise<void> = drain(held)
            .catch((err: unknown) =>
              log.warn({ err, channel: held.channelId }, 'a delivery is retried when its lease expires'),
            )
            .finally(() => draining.delete(running));
          draining.add(running);
        }
        // A send that is under way may fail, and then sets a time for its retry.
        return Math.min(nextRetryMs, draining.size > 0 ? SOON_MS : Infinity);
      },
    },
    closing.signal,
  );

  return async () => {
    closing.abort();
    const finished = watching.then(() => Promise.all(draining));
    // An aborted send may arrive twice. So sends get a moment to finish, and then another to release their leases.
    await untilAborted(finished, AbortSignal.timeout(CLOSE_STEP_MS));
    cutOff.abort();
    await untilAborted(finished, AbortSignal.timeout(CLOSE_STEP_MS));
  };
}
