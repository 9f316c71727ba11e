// A worker's background tasks look for work together, in one transaction. So an idle worker costs Postgres one
// transaction a round, however many tasks it has.
import type { Logger } from 'pino';
import { runLimited } from '../../../core/kernel/base/timeouts.js';
import { warningOnce, type Round } from '../../../core/kernel/base/warn-once.js';
import type { Changes } from '../../../store/kernel/base/changes.js';
import type { Database, Sql } from '../../../store/kernel/base/database.js';
import { holdOffMigrations } from '../../../store/kernel/base/migrate.js';
import { transact } from '../../../store/kernel/base/transactions.js';

export const ROUND_MS = 2000;
/** How soon a task with a hint looks again while work is under way. */
export const SOON_MS = 500;
/** Each event of a burst sends a NOTIFY, so a task pauses to handle several at once. */
const MIN_PAUSE_MS = 50;
/** A transaction that takes longer counts as failed, so that one silent connection does not hold up every task. */
const LIMIT_MS = 5000;

export interface RoundTask<Found> {
  /** A failure is logged once, as "`what` failed", and does not end the task. */
  what: string;
  /**
   * Looks for work, in the round's transaction. Other tasks wait for it, so it must be quick, call no other server, and
   * wait for no row lock: claim rows with `skip locked`. If the transaction fails, it is called again by itself.
   */
  query(sql: Sql): Promise<Found>;
  /**
   * Runs after the commit, for as long as it needs. With nothing to do, it must not use Postgres. It may return a number
   * of milliseconds, to look again sooner than the next round.
   */
  handle?(found: Found, note: Parameters<Round>[0]): Promise<number | void>;
  /** The task looks at once when this key is announced. */
  hint?: string;
  /** The longest time between two looks, for a task that need not be in every round. @default ROUND_MS */
  everyMs?: number;
}

interface Member {
  task: RoundTask<unknown>;
  attempt: (round: Round) => Promise<void>;
  /** Set from the start of its query until it has handled the result. It takes part in no round meanwhile. */
  running?: Promise<void>;
  /** Gives up the transaction that it is in. Unset once that commits, because what it claimed must then be handled. */
  abandon?: AbortController;
  /** Whether the last transaction that it was in failed. */
  wasInFailure?: boolean;
  startedAt: number;
  /** When it wants to look, whether or not a round is due. */
  earlyAt: number;
}

export class Rounds {
  readonly #members = new Set<Member>();
  #nextRoundAt = 0;
  #timer: NodeJS.Timeout | undefined;

  constructor(
    private readonly db: Database,
    private readonly changes: Changes,
    private readonly log: Logger,
    private readonly limitMs = LIMIT_MS,
  ) {}

  /** Runs the task now and in each round. Resolves once `stop` has aborted and the task has finished what it was doing. */
  async run<Found>(task: RoundTask<Found>, stop: AbortSignal): Promise<void> {
    if (stop.aborted) return;
    const attempt = warningOnce((err) => {
      if (!stop.aborted) this.log.warn({ err }, `${task.what} failed, and is tried again`);
    });
    const member: Member = { task, attempt, startedAt: -Infinity, earlyAt: 0 };
    const unsubscribe = task.hint && this.changes.onHint(task.hint, () => this.#lookWithin(member, 0));
    this.#members.add(member);
    this.#setTimer();
    await new Promise((resolve) => stop.addEventListener('abort', resolve, { once: true }));
    if (unsubscribe) unsubscribe();
    this.#members.delete(member);
    this.#setTimer();
    member.abandon?.abort();
    await member.running;
  }

  /** This worker may have made work for the tasks that have a hint. They look soon, even where NOTIFY does not arrive. */
  expectWork(): void {
    for (const member of this.#members) if (member.task.hint) this.#lookWithin(member, SOON_MS);
  }

  #lookWithin(member: Member, ms: number): void {
    const at = Math.max(performance.now() + ms, member.startedAt + MIN_PAUSE_MS);
    if (at >= member.earlyAt) return;
    member.earlyAt = at;
    this.#setTimer();
  }

  #waiting(): Member[] {
    return [...this.#members].filter(({ running }) => !running);
  }

  #setTimer(): void {
    clearTimeout(this.#timer);
    const waiting = this.#waiting();
    if (waiting.length === 0) return;
    const at = Math.min(this.#nextRoundAt, ...waiting.map(({ earlyAt }) => earlyAt));
    this.#timer = setTimeout(() => this.#startDue(), Math.max(0, Math.ceil(at - performance.now())));
  }

  #startDue(): void {
    const now = performance.now();
    const isRound = now >= this.#nextRoundAt;
    if (isRound) this.#nextRoundAt = now + ROUND_MS;
    const due = this.#waiting().filter(
      ({ task: { everyMs = 0 }, startedAt, earlyAt }) =>
        earlyAt <= now || (isRound && this.#nextRoundAt > startedAt + everyMs),
    );
    if (due.length > 0) this.#start(due, now);
    this.#setTimer();
  }

  #start(due: Member[], now: number): void {
    const together = this.#queryTogether(due);
    for (const [at, member] of due.entries()) {
      const { task } = member;
      [member.startedAt, member.earlyAt] = [now, Infinity];
      member.running = member
        .attempt(async (note) => {
          const results = await together;
          if (!results && !this.#members.has(member)) return;
          // One failed query undoes them all. Each is then tried by itself, so that the other tasks still work.
          const found = results ? results[at] : await task.query(this.db);
          const againInMs = await task.handle?.(found, note);
          if (typeof againInMs === 'number') this.#lookWithin(member, againInMs);
        })
        .finally(() => {
          member.running = undefined;
          this.#setTimer();
        });
    }
  }

  /** Returns undefined if the transaction fails, takes too long, or has a task that stops. */
  async #queryTogether(due: Member[]): Promise<unknown[] | undefined> {
    const abandon = new AbortController();
    for (const member of due) member.abandon = abandon;
    const work = async (sql: Sql, abandoned: AbortSignal) => {
      abandoned.throwIfAborted();
      await holdOffMigrations(sql);
      const results = await queryAll(sql, due);
      abandoned.throwIfAborted();
      for (const member of due) member.abandon = undefined;
      return results;
    };
    const ended = await runLimited(
      (abandoned) => transact(this.db, (sql) => work(sql, abandoned), 'isolation level read committed'),
      this.limitMs,
      abandon.signal,
    );
    // Kept for each task, or a success of the others in between would have one task's failure logged again and again.
    if (ended.status === 'failed' && !due.some(({ wasInFailure }) => wasInFailure))
      this.log.warn({ err: ended.error }, "the background tasks' transaction failed, so each task queries by itself");
    for (const member of due) [member.abandon, member.wasInFailure] = [undefined, ended.status === 'failed'];
    return ended.status === 'returned' ? ended.value : undefined;
  }
}

/** Waits for every query even if one fails, so that none is sent after the transaction has ended. */
async function queryAll(sql: Sql, members: Member[]): Promise<unknown[]> {
  const results = members.map(async ({ task }) => task.query(sql));
  await Promise.allSettled(results);
  return Promise.all(results);
}
