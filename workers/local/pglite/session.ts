import type { Backend, Settings } from './backend.js';
import { message, type Message, PgError, stringAt } from './wire.js';

const IDLE = 'I'.charCodeAt(0);
const IN_TRANSACTION = 'T'.charCodeAt(0);
const STATEMENT = 'S'.charCodeAt(0);

let statementCount = 0;

/**
 * One connection's use of the backend. It has the lock from its first message until the backend is idle again,
 * so neither a transaction nor an extended-protocol exchange is ever interleaved with another connection's.
 */
export class Session {
  readonly #backend: Backend;
  readonly #notify: (notification: Message) => void;
  /** The backend's name for each of this connection's prepared statements, the unnamed one too. */
  readonly #statements = new Map<string, string>();
  readonly #commands = new Set<string>();
  #settings: Settings;
  #unlock: (() => void) | undefined;

  constructor(backend: Backend, settings: Settings, notify: (notification: Message) => void) {
    this.#backend = backend;
    this.#settings = settings;
    this.#notify = notify;
  }

  get hasLock(): boolean {
    return this.#unlock !== undefined;
  }

  async handle(request: Message): Promise<Message[]> {
    refuseUnsupported(request);
    if (!this.#unlock) {
      this.#unlock = await this.#backend.lock();
      await this.#backend.applySettings(this.#settings);
    }
    if (request.type === 'P' && request.body[0] === 0) await this.#closeStatement(this.#backendName(''));

    const replies = await this.#backend.exchange(this.#withBackendName(request));
    for (const { type, body } of replies) if (type === 'C') this.#commands.add(stringAt(body, 0).text);
    const status = replies.findLast(({ type }) => type === 'Z')?.body[0];
    if ((status === IDLE || status === IN_TRANSACTION) && this.#commands.has('SET'))
      await this.#backend.disableTimeouts();
    if (status === IDLE) await this.#releaseLock();
    return replies;
  }

  async close(): Promise<void> {
    this.#backend.listeners.delete(this.#notify);
    const unlock = this.#unlock ?? (await this.#backend.lock());
    try {
      await this.#backend.rollBack();
      if (this.#changedSettings()) await this.#backend.captureSettings();
      for (const name of this.#statements.values()) await this.#closeStatement(name);
    } finally {
      unlock();
    }
  }

  async #releaseLock(): Promise<void> {
    if (this.#changedSettings()) this.#settings = await this.#backend.captureSettings();
    if (this.#commands.has('LISTEN')) this.#backend.listeners.add(this.#notify);
    if (this.#commands.has('LISTEN') || this.#commands.has('UNLISTEN')) await this.#backend.keepListening();
    this.#commands.clear();
    this.#unlock?.();
    this.#unlock = undefined;
  }

  #changedSettings(): boolean {
    return this.#commands.has('SET') || this.#commands.has('RESET');
  }

  async #closeStatement(name: string): Promise<void> {
    await this.#backend.exchange(message('C', `S${name}`));
  }

  #withBackendName(request: Message): Message {
    const { type, body } = request;
    const start = statementNameOffset(request);
    if (start === undefined) return request;
    const { text, next } = stringAt(body, start);
    return message(type, body.subarray(0, start), this.#backendName(text), body.subarray(next));
  }

  #backendName(name: string): string {
    const known = this.#statements.get(name) ?? `longwatch_${++statementCount}`;
    this.#statements.set(name, known);
    return known;
  }
}

/** Where Parse, Bind, Describe and Close name a prepared statement. */
function statementNameOffset({ type, body }: Message): number | undefined {
  if (type === 'P') return 0;
  if (type === 'B') return stringAt(body, 0).next;
  return (type === 'D' || type === 'C') && body[0] === STATEMENT ? 1 : undefined;
}

/** PGlite crashes if a command, such as COPY FROM STDIN, has to wait for more input. */
function refuseUnsupported({ type, body }: Message): void {
  if (!'QPBDECHS'.includes(type)) throw new PgError('08P01', 'unsupported message type');
  const sql = type === 'Q' || type === 'P' ? stringAt(body, type === 'P' ? stringAt(body, 0).next : 0).text : '';
  if (/(^|;)\s*copy\s[^;]*\bfrom\s+stdin\b/i.test(sql)) {
    throw new PgError('0A000', 'PGlite cannot run COPY FROM STDIN. Use INSERT, or a real Postgres.');
  }
}
