import type { Fragment } from 'postgres';
import { within } from '../../../core/kernel/base/timeouts.js';
import type { Database, Sql } from './database.js';

export const POLL_MS = 500;
/** A poll that takes longer counts as failed, so that one silent connection does not hold up every watcher. */
const POLL_LIMIT_MS = 1000;
/** Such a poll keeps its connection until it ends. While this many do, further polls fail without a query. */
const MAX_OUTSTANDING = 2;

/** Selects the text columns `key` and `version` for those of `keys` that exist. */
export type VersionQuery = (sql: Sql, keys: string[]) => Fragment;

/** Something in Postgres to watch, such as one job or one token. */
export interface Watched {
  /** Watchers that give the same function share one subquery. */
  versions: VersionQuery;
  key: string;
  /** Whether a poll once a second is enough for now. @default never */
  isIdle?: () => boolean;
}

interface Entry {
  /** Undefined before the first poll, and if the last one failed or did not find the key. */
  version?: string;
  /** Each listener, with its `isIdle`. */
  listeners: Map<() => void, Watched['isIdle']>;
}

/**
 * Polls for all the watchers of a process with one statement: twice a second, or once while all of them are idle.
 * With no watcher it makes no query.
 */
export class SharedPoll {
  readonly #entries = new Map<VersionQuery, Map<string, Entry>>();
  /** Set from when a poll is scheduled until it has ended. */
  #timer: NodeJS.Timeout | undefined;
  #outstanding = 0;

  constructor(private readonly db: Database) {}

  /** Calls `listener` after each poll, unless it shows that nothing changed. Returns a function that unsubscribes. */
  subscribe({ versions, key, isIdle }: Watched, listener: () => void): () => void {
    const entries = this.#entries.get(versions) ?? new Map<string, Entry>();
    const entry: Entry = entries.get(key) ?? { listeners: new Map() };
    entry.listeners.set(listener, isIdle);
    this.#entries.set(versions, entries.set(key, entry));
    this.#timer ??= this.#schedule();
    return () => {
      entry.listeners.delete(listener);
      if (entry.listeners.size === 0) entries.delete(key);
      if (entries.size === 0) this.#entries.delete(versions);
      if (this.#entries.size > 0) return;
      clearTimeout(this.#timer);
      this.#timer = undefined;
    };
  }

  #schedule(maySkip = true): NodeJS.Timeout {
    const round = async () => {
      const skips = maySkip && this.#areAllIdle();
      if (!skips) await this.#poll();
      // The last watcher may have left meanwhile, and a new one may have scheduled its own poll.
      if (this.#timer === timer) this.#timer = this.#schedule(!skips);
    };
    const timer = setTimeout(() => void round(), POLL_MS);
    return timer;
  }

  #areAllIdle(): boolean {
    const entries = [...this.#entries.values()].flatMap((byKey) => [...byKey.values()]);
    return entries.every(({ listeners }) => [...listeners.values()].every((isIdle) => isIdle?.()));
  }

  async #run<T>(read: (sql: Sql) => Promise<T>): Promise<T> {
    if (this.#outstanding >= MAX_OUTSTANDING) throw new Error('earlier polls have not ended');
    return within(POLL_LIMIT_MS, async () => {
      this.#outstanding++;
      try {
        return await read(this.db);
      } finally {
        this.#outstanding--;
      }
    });
  }

  async #poll(): Promise<void> {
    const kinds = [...this.#entries].map(([versions, entries]) => ({ versions, entries: new Map(entries) }));
    const read = (sql: Sql) => {
      const selects = kinds.map(
        ({ versions, entries }, kind) => sql`
          select ${kind}::integer as kind, key, version from (${versions(sql, [...entries.keys()])}) found`,
      );
      return sql<{ kind: number; key: string; version: string }[]>`${sql` union all `.join(selects)}`;
    };
    // After a failure every watcher reads for itself, and so gets the error to handle in its own way.
    const rows = await this.#run(read).catch(() => []);
    const found = new Map(rows.map(({ kind, key, version }) => [kinds[kind]?.entries.get(key), version]));
    for (const entry of kinds.flatMap(({ entries }) => [...entries.values()])) {
      const version = found.get(entry);
      if (version !== undefined && version === entry.version) continue;
      entry.version = version;
      for (const listener of entry.listeners.keys()) listener();
    }
  }
}
