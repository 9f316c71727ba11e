import { randomUUID } from 'node:crypto';
import { EventEmitter, once } from 'node:events';
import type { Delta } from '../../../core/kernel/jobs/log.js';
import { unreachable, type Database, type Sql } from './database.js';

const CHANNEL = 'longwatch';
const DELTA_CHANNEL = 'longwatch_deltas';
const POLL_MS = 500;

/** Sent in place of a job id when a sweep may be needed. It cannot be a job's id, since ids have no control characters. */
export const WAKES = '\twakes';

/** Notifies watchers, when the transaction commits, that a job may have changed. */
export async function announce(sql: Sql, jobId: string): Promise<void> {
  await sql`select ${announcement(sql, jobId)}`;
}

/** `announce` as an SQL fragment, for use inside another statement. */
export function announcement(sql: Sql, jobId: string) {
  return sql`pg_notify(${CHANNEL}, ${jobId})`;
}

export async function sendDelta(sql: Sql, jobId: string, delta: Delta): Promise<void> {
  await sql`select pg_notify(${DELTA_CHANNEL}, ${`${jobId}\n${JSON.stringify(delta)}`})`;
}

/** Whether a NOTIFY sent through `db` reaches `listener`. It does not through a pooler, or from another database. */
export async function receivesNotifications(listener: Database, db: Database, withinMs = 5000): Promise<boolean> {
  const [echo, channel] = [new EventEmitter(), `longwatch_${randomUUID()}`];
  const listening = await listener
    .listen(channel, () => echo.emit('heard'))
    .catch((cause: unknown) => {
      throw unreachable(listener, cause);
    });
  const heard = once(echo, 'heard', { signal: AbortSignal.timeout(withinMs) }).then(Boolean, () => false);
  try {
    await db.notify(channel, '');
    return await heard;
  } finally {
    await listening.unlisten();
  }
}

/** Waits for jobs to change. NOTIFY is only a hint over polling: PgBouncer does not deliver it. */
export class Changes {
  readonly #hints = new EventEmitter().setMaxListeners(0);

  #deltas: Promise<unknown> | undefined;

  /** Without a `db` to listen on, it only polls, and delivers no deltas. */
  constructor(private readonly db: Database | undefined) {
    db?.listen(CHANNEL, (jobId) => this.#hints.emit(`job:${jobId}`)).catch(() => {});
  }

  get isListening(): boolean {
    return this.db !== undefined;
  }

  /** Calls `listener` for each NOTIFY of `key`, and never polls. Returns a function that unsubscribes. */
  onHint(key: string, listener: () => void): () => void {
    this.#hints.on(`job:${key}`, listener);
    return () => this.#hints.off(`job:${key}`, listener);
  }

  /** Subscribes to a job's deltas, and returns a function that unsubscribes. The process runs LISTEN at the first use. */
  async onDelta(jobId: string, listener: (delta: Delta) => void): Promise<() => void> {
    const hear = (json: string) => listener(JSON.parse(json) as Delta);
    this.#hints.on(`delta:${jobId}`, hear);
    this.#deltas ??= this.db
      ?.listen(DELTA_CHANNEL, (payload) => {
        const [id, json] = payload.split('\n');
        this.#hints.emit(`delta:${id}`, json);
      })
      .catch(() => (this.#deltas = undefined));
    await this.#deltas;
    return () => this.#hints.off(`delta:${jobId}`, hear);
  }

  /** Calls `look` now and whenever the job may have changed, until it returns a value or `signal` aborts. */
  async until<T>(jobId: string, signal: AbortSignal, look: () => Promise<T | undefined>): Promise<T | undefined> {
    while (!signal.aborted) {
      // Subscribe before calling `look`. Otherwise a change between the two would be missed until the next poll.
      let wake = () => {};
      const woken = new Promise<void>((resolve) => (wake = resolve));
      const timer = setTimeout(wake, POLL_MS);
      this.#hints.on(`job:${jobId}`, wake);
      signal.addEventListener('abort', wake);
      try {
        const found = await look();
        if (found !== undefined) return found;
        await woken;
      } finally {
        clearTimeout(timer);
        this.#hints.off(`job:${jobId}`, wake);
        signal.removeEventListener('abort', wake);
      }
    }
    return undefined;
  }
}
