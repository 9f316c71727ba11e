// Records what came of each delivery to a webhook, because the sender may never retry one that was refused.
import type { MiddlewareHandler } from 'hono';
import type { Logger } from 'pino';
import { LongwatchError } from '../../core/kernel/base/errors.js';
import { TokenBuckets } from '../../core/kernel/access/rate-limits.js';
import { shorten, visible } from '../../core/kernel/base/text.js';
import { REFUSAL_LIMITS } from '../../core/events/webhook-refusals.js';
import { isTransient, type Database } from '../../store/kernel/base/database.js';
import { transact } from '../../store/kernel/base/transactions.js';
import { logDelivery, type DeliveryRow } from '../../store/events/webhook-deliveries.js';
import { recordRefusal } from '../../store/events/webhook-refusals.js';
import { deliveryIdOf, isDuplicate, isVerified } from './receive-webhook.js';

const WEBHOOK_ID = /^hook_[0-9a-f]{20}$/;
const MESSAGE_CHARS = 400;
const MAX_BUFFERED = 100;
const RETRY_MS = 2000;

/** `message` is set for a refusal. */
type Delivery = DeliveryRow & { message?: string };

/** Register this middleware before the other request checks, so that it records their refusals too. */
export function recordDeliveries(db: Database, log: Logger): MiddlewareHandler {
  const recorder = new DeliveryRecorder(db, log);
  return async (c, next) => {
    const webhookId = c.req.param('id') ?? '';
    await next();
    if (!WEBHOOK_ID.test(webhookId)) return;
    const delivery = { webhookId, verified: isVerified(c.req), deliveryId: deliveryIdOf(c.req), at: new Date() };
    if (c.res.ok)
      return recorder.add({ ...delivery, outcome: isDuplicate(c.req) ? 'duplicate' : 'accepted', code: null });

    const { code, message } = describeRefusal(c.error, webhookId);
    if (code === 'unknown_webhook') return;
    const recorded = recorder.add({
      ...delivery,
      outcome: 'refused',
      code,
      message: shorten(visible(message), MESSAGE_CHARS),
    });
    // If Postgres is down, do not make the sender wait for a second timeout.
    if (code !== 'database_unreachable') await recorded;
  };
}

/** The webhook's owner reads this, so internal errors are described without their details. */
function describeRefusal(error: Error | undefined, webhookId: string): { code: string; message: string } {
  if (!error) return { code: 'not_found', message: `a delivery must be a POST to exactly /hooks/${webhookId}.` };
  if (error instanceof LongwatchError)
    return error.code === 'too_large' || error.details?.limit === 'payload'
      ? { code: 'too_large', message: "the payload is over an event's limit of 1 MiB." }
      : error;
  return isTransient(error)
    ? { code: 'database_unreachable', message: 'the server could not reach its database.' }
    : { code: 'internal_error', message: "the request failed unexpectedly. The server's log has the cause." };
}

/** Stores deliveries at a limited rate for each webhook, and buffers a few in memory while Postgres is down. */
class DeliveryRecorder {
  /** These have a rate of their own, so that a busy sender does not crowd out its refusals. */
  readonly #accepted = new TokenBuckets(REFUSAL_LIMITS.verified.recordedPerSecond);
  readonly #verified = new TokenBuckets(REFUSAL_LIMITS.verified.recordedPerSecond);
  readonly #unverified = new TokenBuckets(REFUSAL_LIMITS.unverified.recordedPerSecond);
  readonly #held: Delivery[] = [];

  constructor(
    private readonly db: Database,
    private readonly log: Logger,
  ) {}

  /** Never rejects. */
  async add(delivery: Delivery): Promise<void> {
    const buckets =
      delivery.outcome !== 'refused' ? this.#accepted : delivery.verified ? this.#verified : this.#unverified;
    if (buckets.take(delivery.webhookId) > 0 || (await this.#write(delivery))) return;
    if (this.#held.length >= MAX_BUFFERED) return;
    if (this.#held.push(delivery) === 1) this.#retryLater();
  }

  /** Returns false after a transient error, when the write should be retried. */
  async #write(delivery: Delivery): Promise<boolean> {
    const { code, message } = delivery;
    try {
      await transact(this.db, async (sql) => {
        if (code && message) await recordRefusal(sql, { ...delivery, code, message });
        await logDelivery(sql, delivery);
      });
    } catch (err) {
      if (isTransient(err)) return false;
      this.log.error({ err, webhook: delivery.webhookId }, 'a delivery could not be recorded');
    }
    return true;
  }

  #retryLater(): void {
    setTimeout(() => void this.#writeHeld(), RETRY_MS).unref();
  }

  async #writeHeld(): Promise<void> {
    for (let oldest = this.#held[0]; oldest; oldest = this.#held[0]) {
      if (!(await this.#write(oldest))) return this.#retryLater();
      this.#held.shift();
    }
  }
}
