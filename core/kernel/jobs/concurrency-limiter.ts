/** A user may hold up to this many times the seats that are still free. */
const GREED = 3;

/** Half of the SDK's local activity slots. The rest are for the store steps that answer signals. */
const LOCAL_SEATS = 50;

export interface Concurrency {
  worker: number;
  models: Map<string, number>;
}

/** One user alone gets three quarters of it. As others come, whoever holds the most is turned away until shares are level. */
class Room {
  readonly #held = new Map<string, number>();

  constructor(private free: number) {}

  admits(user: string): boolean {
    return (this.#held.get(user) ?? 0) < GREED * this.free;
  }

  count(user: string, change: number): void {
    const own = (this.#held.get(user) ?? 0) + change;
    this.free -= change;
    if (own > 0) this.#held.set(user, own);
    else this.#held.delete(user);
  }
}

/** Shares a worker's room for model and tool calls among users. */
export class Seats {
  readonly #worker: Room;
  readonly #local = new Room(LOCAL_SEATS);
  readonly #models: Map<string, Room>;

  constructor({ worker, models }: Concurrency) {
    this.#worker = new Room(worker);
    // Those who wait in a limited model's line sit here too, and must leave most of the worker to other work.
    const roomFor = (limit: number) => new Room(Math.ceil(limit + limit / GREED + worker / 4 / models.size));
    this.#models = new Map([...models].map(([model, limit]) => [model, roomFor(limit)]));
  }

  /** Gives the way to leave the seat, or undefined if the user has their share. */
  take(user: string, model?: string | null): (() => void) | undefined {
    return sit(user, [this.#worker, this.#models.get(model ?? '') ?? []].flat());
  }

  /** As `take`, for a tool that runs as a local activity. */
  takeLocal(user: string): (() => void) | undefined {
    return sit(user, [this.#local]);
  }
}

function sit(user: string, rooms: Room[]): (() => void) | undefined {
  if (!rooms.every((room) => room.admits(user))) return undefined;
  for (const room of rooms) room.count(user, 1);
  return () => rooms.forEach((room) => room.count(user, -1));
}
