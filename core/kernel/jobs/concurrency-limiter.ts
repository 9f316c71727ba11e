/** A user may hold at most this many slots for each slot that is still free. */
const HELD_PER_FREE_SLOT = 3;

/** Half of the SDK's local activity slots. The rest are for the store steps that answer signals. */
const LOCAL_SLOTS = 50;

export interface Concurrency {
  worker: number;
  models: Map<string, number>;
}

/** One user alone may hold three quarters of the slots. With more users, the one with the most is refused first. */
class SlotPool {
  readonly #held = new Map<string, number>();

  constructor(public free: number) {}

  admits(user: string): boolean {
    return (this.#held.get(user) ?? 0) < HELD_PER_FREE_SLOT * this.free;
  }

  count(user: string, change: number): void {
    const own = (this.#held.get(user) ?? 0) + change;
    this.free -= change;
    if (own > 0) this.#held.set(user, own);
    else this.#held.delete(user);
  }
}

/**
 * Shares one worker's slots for model and tool calls fairly among users. Unlike `p-limit`, it never queues: a waiting
 * call would hold one of the worker's activity slots, so a refused call goes back to Temporal instead.
 */
export class ConcurrencyLimiter {
  readonly #worker: SlotPool;
  readonly #local = new SlotPool(LOCAL_SLOTS);
  readonly #models: Map<string, SlotPool>;

  constructor({ worker, models }: Concurrency) {
    this.#worker = new SlotPool(worker);
    // A call that is queued for a limited model holds a slot here too. Such calls must leave most of the worker to other work.
    const slotsFor = (limit: number) => Math.ceil(limit + limit / HELD_PER_FREE_SLOT + worker / 4 / models.size);
    this.#models = new Map([...models].map(([model, limit]) => [model, new SlotPool(slotsFor(limit))]));
  }

  /** Returns the function that releases the slot, or undefined if the user already has their share. */
  tryAcquire(user: string, model?: string | null): (() => void) | undefined {
    return acquireInAll(user, [this.#worker, this.#models.get(model ?? '') ?? []].flat());
  }

  /** A slot for each of `count` tool calls, or none at all. */
  tryAcquireEach(user: string, count: number): (() => void)[] | undefined {
    const releases = Array.from({ length: count }, () => this.tryAcquire(user)).filter((each) => each !== undefined);
    if (releases.length === count) return releases;
    for (const release of releases) release();
    return undefined;
  }

  /** Whether another job's call could start, even after one more of ours has. */
  get hasRoom(): boolean {
    return this.#worker.free > 1;
  }

  /** As `tryAcquire`, for a tool that runs as a local activity. */
  tryAcquireLocal(user: string): (() => void) | undefined {
    return acquireInAll(user, [this.#local]);
  }
}

function acquireInAll(user: string, pools: SlotPool[]): (() => void) | undefined {
  if (!pools.every((pool) => pool.admits(user))) return undefined;
  for (const pool of pools) pool.count(user, 1);
  return () => pools.forEach((pool) => pool.count(user, -1));
}
