// Records each delivery that a webhook refuses, because the sender may never retry it.
import type { MiddlewareHandler } from 'hono';
import type { Logger } from 'pino';
import { LongwatchError } from '../../core/kernel/base/errors.js';
import { TokenBuckets } from '../../core/kernel/access/rate-limits.js';
import { shorten, visible } from '../../core/kernel/base/text.js';
import { REFUSAL_LIMITS } from '../../core/events/webhook-refusals.js';
import { isTransient, type Database } from '../../store/kernel/base/database.js';
import { transact } from '../../store/kernel/base/transactions.js';
import { recordRefusal, type RefusalRow } from '../../store/events/webhook-refusals.js';
import { deliveryIdOf, isVerified } from './receive-webhook.js';

const WEBHOOK_ID = /^hook_[0-9a-f]{20}$/;
const MESSAGE_CHARS = 400;
const MAX_BUFFERED = 100;
const RETRY_MS = 2000;

/** Register this middleware before the other request checks, so that it records their refusals too. */
export function recordRefusals(db: Database, log: Logger): MiddlewareHandler {
  const recorder = new RefusalRecorder(db, log);
  return async (c, next) => {
    const webhookId = c.req.param('id') ?? '';
    await next();
    if (c.res.ok || !WEBHOOK_ID.test(webhookId)) return;
    const { code, message } = describeRefusal(c.error, webhookId);
    if (code === 'unknown_webhook') return;

    const recorded = recorder.add({
      webhookId,
      verified: isVerified(c.req),
      deliveryId: deliveryIdOf(c.req),
      code,
      message: shorten(visible(message), MESSAGE_CHARS),
      at: new Date(),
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

/** Stores refusals at a limited rate for each webhook, and buffers a few in memory while Postgres is down. */
class RefusalRecorder {
  readonly #verified = new TokenBuckets(REFUSAL_LIMITS.verified.recordedPerSecond);
  readonly #unverified = new TokenBuckets(REFUSAL_LIMITS.unverified.recordedPerSecond);
  readonly #held: RefusalRow[] = [];

  constructor(
    private readonly db: Database,
    private readonly log: Logger,
  ) {}

  /** Never rejects. */
  async add(refusal: RefusalRow): Promise<void> {
    const buckets = refusal.verified ? this.#verified : this.#unverified;
    if (buckets.take(refusal.webhookId) > 0 || (await this.#write(refusal))) return;
    if (this.#held.length >= MAX_BUFFERED) return;
    if (this.#held.push(refusal) === 1) this.#retryLater();
  }

  /** Returns false after a transient error, when the write should be retried. */
  async #write(refusal: RefusalRow): Promise<boolean> {
    try {
      await transact(this.db, (sql) => recordRefusal(sql, refusal));
    } catch (err) {
      if (isTransient(err)) return false;
      this.log.error({ err, webhook: refusal.webhookId }, 'a refused delivery could not be recorded');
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
