import type { PGlite } from '@electric-sql/pglite';
import { decode, encode, message, type Message, PgError } from './wire.js';

const REPORTED_SETTINGS = `select name, setting from pg_settings where name in
  ('server_version', 'server_encoding', 'client_encoding', 'DateStyle', 'TimeZone', 'integer_datetimes', 'standard_conforming_strings')`;

/** Each of these timeouts ends the session, which would disconnect every client. */
const FATAL_TIMEOUTS = ['idle_in_transaction_session_timeout', 'idle_session_timeout', 'transaction_timeout'];
const DISABLE_TIMEOUTS = FATAL_TIMEOUTS.map((name) => `set ${name} = 0`).join('; ');

export type Settings = [name: string, value: string][];

/** PGlite's single session. Connections lock it one at a time, in the order in which they ask. */
export class Backend {
  /** Each listener receives every notification, from any connection and on any channel. */
  readonly listeners = new Set<(notification: Message) => void>();
  readonly #database: PGlite;
  readonly #channels = new Set<string>();
  #queue: Promise<void> = Promise.resolve();
  #reported: Settings = [];
  #applied = '[]';
  #closed = false;

  private constructor(database: PGlite) {
    this.#database = database;
  }

  static async open(database: PGlite): Promise<Backend> {
    const backend = new Backend(database);
    backend.#reported = await backend.#settings(REPORTED_SETTINGS);
    return backend;
  }

  /** The settings that a server sends to each client when it connects. */
  get reportedSettings(): Settings {
    return this.#reported;
  }

  /** Waits for the session's lock, and resolves with the function that releases it. */
  lock(): Promise<() => void> {
    return new Promise((begin) => {
      this.#queue = this.#queue.then(() => new Promise<void>((end) => begin(end)));
    });
  }

  async exchange(request: Message): Promise<Message[]> {
    if (this.#closed) throw new PgError('57P01', 'the database is shutting down');
    const replies = await this.#send(request);
    for (const reply of replies) if (reply.type === 'A') for (const listener of this.listeners) listener(reply);
    // PGlite also reports itself ready after an error in mid-exchange, where Postgres would wait for the Sync.
    const endsExchange = request.type === 'S' || request.type === 'Q';
    return replies.filter(({ type }) => type !== 'A' && (type !== 'Z' || endsExchange));
  }

  /** Runs SQL of our own between exchanges, and returns its rows as text. */
  async query(sql: string): Promise<string[][]> {
    const replies = await this.exchange(message('Q', sql));
    const fields = replies
      .find(({ type }) => type === 'E')
      ?.body.toString()
      .split('\0');
    const field = (tag: string) => fields?.find((text) => text.startsWith(tag))?.slice(1) ?? '';
    if (fields) throw new PgError(field('C'), field('M'));
    return replies.filter(({ type }) => type === 'D').map(({ body }) => columnsOf(body));
  }

  /** Rolls back the uncommitted work of the connection that has the lock. */
  async rollBack(): Promise<void> {
    if (this.#closed) return;
    // A Sync would commit an unfinished exchange, so ROLLBACK comes first. After an error, all but Sync is ignored.
    for (const request of [message('Q', 'rollback'), message('S'), message('Q', 'rollback')]) await this.#send(request);
  }

  /** Replaces the session's settings with those of one connection. */
  async applySettings(settings: Settings): Promise<void> {
    const wanted = JSON.stringify(settings);
    if (wanted === this.#applied) return;
    const changes = settings.map(([name, value]) => `select set_config(${literal(name)}, ${literal(value)}, false)`);
    await this.query(['reset all', ...changes, DISABLE_TIMEOUTS].join('; '));
    this.#applied = wanted;
  }

  async disableTimeouts(): Promise<void> {
    await this.query(DISABLE_TIMEOUTS);
  }

  /** The session's settings after a connection has changed some. */
  async captureSettings(): Promise<Settings> {
    const settings = await this.#settings(
      "select name, setting from pg_settings where source = 'session' and name not like 'transaction%'",
    );
    this.#applied = JSON.stringify(settings);
    return settings;
  }

  /** Listens again on every channel so far, so that one connection's UNLISTEN does not affect the others. */
  async keepListening(): Promise<void> {
    const listening = await this.query('select quote_ident(channel) from pg_listening_channels() channel');
    for (const channel of listening.flat()) this.#channels.add(channel);
    await this.query([...this.#channels].map((channel) => `listen ${channel}`).join('; '));
  }

  /** Refuses all further work, and leaves no transaction open. */
  async close(): Promise<void> {
    const rolledBack = this.#send(message('Q', 'rollback'));
    this.#closed = true;
    await rolledBack;
  }

  async #settings(sql: string): Promise<Settings> {
    return (await this.query(sql)).map(([name = '', value = '']) => [name, value]);
  }

  async #send(request: Message): Promise<Message[]> {
    const chunks: Buffer[] = [];
    // The bytes are a view of PGlite's memory, which it goes on to reuse.
    const onRawData = (bytes: Uint8Array) => {
      const chunk = Buffer.from(bytes);
      chunks.push(chunk);
      exitIfFatal(chunk);
    };
    await this.#database.execProtocolRawStream(encode([request]), { onRawData, syncToFs: false });
    return decode(Buffer.concat(chunks));
  }
}

/** After a fatal error PGlite loops for ever and swallows exceptions. Exiting lets the stack report the failure. */
function exitIfFatal(chunk: Buffer): void {
  if (!/^E.{4}S(FATAL|PANIC)\0/s.test(chunk.toString('latin1', 0, 12))) return;
  console.error(chunk.toString('utf8', 5).replaceAll('\0', ' '));
  process.exit(1);
}

function literal(text: string): string {
  return `E'${text.replace(/['\\]/g, '$&$&')}'`;
}

function columnsOf(row: Buffer): string[] {
  const columns: string[] = [];
  for (let at = 2; at < row.length;) {
    const end = at + 4 + Math.max(row.readInt32BE(at), 0);
    columns.push(row.toString('utf8', at + 4, end));
    at = end;
  }
  return columns;
}
