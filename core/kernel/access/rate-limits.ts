import { LRUCache } from 'lru-cache';
import { configError } from '../agents/config-fields.js';
import type { Env } from '../turns/models.js';

const DEFAULT_RATE = 200;
const BURST_SECONDS = 10;
const MAX_KEYS = 50_000;

/** Requests a second, or undefined for no limit. */
export function readRateLimit(env: Env): number | undefined {
  const given = env.LONGWATCH_RATE_LIMIT?.trim().toLowerCase() || String(DEFAULT_RATE);
  if (given === 'off') return undefined;
  if (/^[1-9]\d{0,5}$/.test(given)) return Number(given);
  throw configError('LONGWATCH_RATE_LIMIT', 'must be requests a second, from 1 to 999999, or off. Write it like 200.');
}

/** A token bucket for each key, with ten seconds of burst. The least recently used key is evicted first. */
export class TokenBuckets {
  readonly #levels: LRUCache<string, { left: number; at: number }>;

  constructor(
    private readonly perSecond: number,
    maxKeys = MAX_KEYS,
  ) {
    this.#levels = new LRUCache({ max: maxKeys });
  }

  /** Returns 0 if the request is allowed, otherwise the seconds to wait. A refused request uses no token. */
  take(key: string, now = performance.now()): number {
    const full = this.perSecond * BURST_SECONDS;
    const last = this.#levels.get(key);
    const left = last ? Math.min(full, last.left + ((now - last.at) * this.perSecond) / 1000) : full;
    if (left < 1) return Math.ceil((1 - left) / this.perSecond);
    this.#levels.set(key, { left: left - 1, at: now });
    return 0;
  }
}
