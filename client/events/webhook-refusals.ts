// Leaves a trace of each delivery that a webhook refuses, since its sender may never try again.
import type { MiddlewareHandler } from 'hono';
import type { Logger } from 'pino';
import { LongwatchError } from '../../core/kernel/base/errors.js';
import { Buckets } from '../../core/kernel/access/rate-limits.js';
import { shorten, visible } from '../../core/kernel/base/text.js';
import { REFUSAL_LIMITS } from '../../core/events/webhook-refusals.js';
import { isTransient, type Database } from '../../store/kernel/base/database.js';
import { transact } from '../../store/kernel/base/transactions.js';
import { recordRefusal, type RefusalRow } from '../../store/events/webhook-refusals.js';
import { deliveryIdOf, isVerified } from './receive-webhook.js';

const WEBHOOK_ID = /^hook_[0-9a-f]{20}$/;
const MESSAGE_CHARS = 400;
const MOST_HELD = 100;
const RETRY_MS = 2000;

/** It goes before every other check of a request, so that it sees their refusals too. */
export function traceRefusals(db: Database, log: Logger): MiddlewareHandler {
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
    // The sender has waited for the database once already.
    if (code !== 'database_unreachable') await recorded;
  };
}

/** The server's own faults are described without their details, which are for its operator. */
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

/** Writes refusals at a limited rate for each webhook, and holds a few in memory while Postgres is away. */
class RefusalRecorder {
  readonly #verified = new Buckets(REFUSAL_LIMITS.verified.recordedPerSecond);
  readonly #unverified = new Buckets(REFUSAL_LIMITS.unverified.recordedPerSecond);
  readonly #held: RefusalRow[] = [];

  constructor(
    private readonly db: Database,
    private readonly log: Logger,
  ) {}

  /** Never rejects. */
  async add(refusal: RefusalRow): Promise<void> {
    const buckets = refusal.verified ? this.#verified : this.#unverified;
    if (buckets.take(refusal.webhookId) > 0 || (await this.#write(refusal))) return;
    if (this.#held.length >= MOST_HELD) return;
    if (this.#held.push(refusal) === 1) this.#retryLater();
  }

  /** False if it is worth trying again. */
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
