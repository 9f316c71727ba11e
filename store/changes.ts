import { EventEmitter } from 'node:events';
import type { Database, Sql } from './database.js';

const CHANNEL = 'longwatch';
const POLL_MS = 500;

/** Tells watchers, once the transaction commits, that a job is worth another look. */
export async function announce(sql: Sql, jobId: string): Promise<void> {
  await sql`select pg_notify(${CHANNEL}, ${jobId})`;
}

/** Waits for jobs to change. NOTIFY is only a hint over polling: PgBouncer and PGlite do not deliver it. */
export class Changes {
  readonly #hints = new EventEmitter().setMaxListeners(0);

  constructor(db: Database) {
    db.listen(CHANNEL, (jobId) => this.#hints.emit(`job:${jobId}`)).catch(() => {});
  }

  /** Calls `look` now and whenever the job may have changed, until it gives a value or `signal` aborts. */
  async until<T>(jobId: string, signal: AbortSignal, look: () => Promise<T | undefined>): Promise<T | undefined> {
    while (!signal.aborted) {
      // Listening starts before the look, or a change between the two would wait for the next poll.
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
