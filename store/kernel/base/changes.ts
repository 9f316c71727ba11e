import { randomUUID } from 'node:crypto';
import { EventEmitter, once } from 'node:events';
import type { Delta } from '../../../core/kernel/jobs/log.js';
import { unreachable, type Database, type Sql } from './database.js';
import { POLL_MS, SharedPoll, type VersionQuery, type Watched } from './shared-poll.js';

const CHANNEL = 'longwatch';
const DELTA_CHANNEL = 'longwatch_deltas';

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

/** A row's `xmin` is the transaction that last wrote it, so any update of a job or of an ancestor gives a new version. */
export const jobVersions: VersionQuery = (sql, ids) => sql`
  select job.id as key, (
    select string_agg(xmin::text, ' ' order by id) from longwatch.jobs where id = any(job.lineage || job.id)) as version
  from longwatch.jobs job where job.id = any(${ids}::text[])`;

/**
 * Reads what a watcher waits for, and returns undefined to go on waiting. One that catches an error must call
 * `lookAgain`, because it is otherwise not called until the next change.
 */
type Look<T> = (lookAgain: () => undefined) => Promise<T | undefined>;

/** Waits for jobs to change. NOTIFY is only a hint over polling: PgBouncer does not deliver it. */
export class Changes {
  readonly #hints = new EventEmitter().setMaxListeners(0);

  readonly #poll: SharedPoll;

  #deltas: Promise<unknown> | undefined;

  /** Without a `listener`, it only polls `db`, and delivers no deltas. */
  constructor(
    db: Database,
    private readonly listener: Database | undefined,
  ) {
    this.#poll = new SharedPoll(db);
    listener?.listen(CHANNEL, (jobId) => this.#hints.emit(`job:${jobId}`)).catch(() => {});
  }

  get isListening(): boolean {
    return this.listener !== undefined;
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
    this.#deltas ??= this.listener
      ?.listen(DELTA_CHANNEL, (payload) => {
        const [id, json] = payload.split('\n');
        this.#hints.emit(`delta:${id}`, json);
      })
      .catch(() => (this.#deltas = undefined));
    await this.#deltas;
    return () => this.#hints.off(`delta:${jobId}`, hear);
  }

  /** Calls `look` now and whenever the row of the job or of an ancestor may have changed, until it returns a value or `signal` aborts. */
  until<T>(jobId: string, signal: AbortSignal, look: Look<T>): Promise<T | undefined> {
    return this.watch({ versions: jobVersions, key: jobId }, signal, look);
  }

  /** As `until`, for anything that has a version. While the version stays the same, a watcher makes no query of its own. */
  watch<T>(watched: Watched, signal: AbortSignal, look: Look<T>): Promise<T | undefined> {
    return this.#wait(watched.key, signal, look, (wake) => this.#poll.subscribe(watched, wake));
  }

  /**
   * Calls `look` when `key` is announced, and twice a second. Each caller makes its own queries, so use it only while
   * work is under way, for a wait that no version shows the end of, such as a lease's expiry.
   */
  poll<T>(key: string, signal: AbortSignal, look: () => Promise<T | undefined>): Promise<T | undefined> {
    return this.#wait(key, signal, (lookAgain) => {
      lookAgain();
      return look();
    });
  }

  async #wait<T>(key: string, signal: AbortSignal, look: Look<T>, subscribe?: (wake: () => void) => () => void) {
    let resolve = () => {};
    let timer: NodeJS.Timeout | undefined;
    const wake = () => resolve();
    const lookAgain = () => void (timer ??= setTimeout(wake, POLL_MS));
    // Subscribe before calling `look`, so that no change falls between the two.
    const unsubscribe = subscribe?.(wake);
    this.#hints.on(`job:${key}`, wake);
    signal.addEventListener('abort', wake);
    try {
      while (!signal.aborted) {
        const woken = new Promise<void>((settle) => (resolve = settle));
        const found = await look(lookAgain);
        if (found !== undefined) return found;
        await woken;
        clearTimeout(timer);
        timer = undefined;
      }
      return undefined;
    } finally {
      clearTimeout(timer);
      unsubscribe?.();
      this.#hints.off(`job:${key}`, wake);
      signal.removeEventListener('abort', wake);
    }
  }
}
