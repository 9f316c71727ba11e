import { finished } from 'node:stream';
import type { HttpBindings } from '@hono/node-server';
import type { Context } from 'hono';
import { LongwatchError } from '../../../core/kernel/base/errors.js';
import { TokenBuckets } from '../../../core/kernel/access/rate-limits.js';

const LIVE_LOGS_PER_USER = 100;

/**
 * Authenticated requests count against their user or webhook. Failed authentications count against the IP address.
 * So an unauthenticated sender cannot use up the limit of a valid token.
 */
export class RateLimits {
  readonly #buckets?: Record<'user' | 'webhook' | 'address', TokenBuckets>;
  readonly #liveLogs = new Map<string, number>();

  constructor(private readonly perSecond: number | undefined) {
    if (!perSecond) return;
    const address = new TokenBuckets(Math.ceil(perSecond / 100));
    this.#buckets = { user: new TokenBuckets(perSecond), webhook: new TokenBuckets(perSecond), address };
  }

  admit(kind: 'user' | 'webhook', id: string): void {
    const wait = this.#buckets?.[kind].take(id);
    if (!wait) return;
    const remedy = `Nothing was done. Send it again in ${wait} s, or raise LONGWATCH_RATE_LIMIT on the server.`;
    throw limited(kind, `this ${kind} is over the limit of ${this.perSecond} requests a second. ${remedy}`, wait);
  }

  /** Counts a failed authentication. Returns `refusal`, or `rate_limited` if this address has had too many. */
  refuse(c: Context, refusal: LongwatchError): LongwatchError {
    const wait = this.#buckets?.address.take(bindingsOf(c).incoming.socket.remoteAddress ?? '');
    if (!wait) return refusal;
    const what = 'too many requests from this address have failed to authenticate';
    return limited('address', `${what}, and ${refusal.message}`, wait);
  }

  /** Counts a live log for as long as its response is open. */
  holdLiveLog(c: Context, userId: string): void {
    if (!this.#buckets) return;
    const open = () => this.#liveLogs.get(userId) ?? 0;
    const tooMany = `you have ${LIVE_LOGS_PER_USER} live logs open. Close one, or read the log in pages.`;
    if (open() >= LIVE_LOGS_PER_USER) throw limited('live_logs', tooMany, 5);
    this.#liveLogs.set(userId, open() + 1);
    finished(bindingsOf(c).outgoing, () => {
      if (open() > 1) this.#liveLogs.set(userId, open() - 1);
      else this.#liveLogs.delete(userId);
    });
  }
}

function bindingsOf(c: Context): HttpBindings {
  return c.env as HttpBindings;
}

function limited(limit: string, message: string, retryAfterSeconds: number): LongwatchError {
  return new LongwatchError('rate_limited', message, { details: { limit, retryAfterSeconds } });
}
