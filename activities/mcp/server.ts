import type { Logger } from 'pino';
import type { Listing } from '../../core/mcp/listings.js';
import type { ReadyMcpServer } from '../../core/mcp/config.js';
import { within } from '../../core/kernel/base/timeouts.js';
import { backoffMs } from '../../core/kernel/base/backoff.js';
import { Connection } from './connection.js';

/** A server need not say when its tools change, so a listing is not given to new jobs for longer than this. */
const FRESH_MS = 60_000;
const BACKOFF = { firstMs: 250, maxMs: 60_000 };

export type Reached = { connection: Connection; listing: Listing };

/** A worker's way to one server, for all its jobs. */
export class Server {
  readonly config: ReadyMcpServer;
  readonly log: Logger;
  readonly #connections = new Set<Connection>();
  #reached: Reached | undefined;
  #freshUntil = 0;
  #reaching: Promise<Reached | { problem: string }> | undefined;
  #away: { problem: string; failures: number; retry: NodeJS.Timeout } | undefined;
  #isClosed = false;

  constructor(config: ReadyMcpServer, log: Logger) {
    this.config = config;
    this.log = log.child({ mcpServer: config.name });
    for (const warning of config.warnings) this.log.warn(`mcp_ignored: ${warning}`);
  }

  /** What it offers. Undefined at once if it is known to be away: finding out that it is back is a timer's work. */
  async offer(): Promise<Listing | undefined> {
    if (this.#away) return undefined;
    if (this.#reached?.connection.isOpen && Date.now() < this.#freshUntil) return this.#reached.listing;
    const reached = await this.reach();
    return 'listing' in reached ? reached.listing : undefined;
  }

  /** Asks for its tools now, on a new connection if the old one does not answer. Callers at one time share the try. */
  reach(): Promise<Reached | { problem: string }> {
    return (this.#reaching ??= this.#tryToReach().finally(() => (this.#reaching = undefined)));
  }

  async close(): Promise<void> {
    this.#isClosed = true;
    clearTimeout(this.#away?.retry);
    await Promise.all([...this.#connections].map((connection) => connection.close()));
  }

  async #tryToReach(): Promise<Reached | { problem: string }> {
    const old = this.#reached?.connection;
    const again = old?.isOpen && (await this.#list(old).catch(() => undefined));
    if (again) return again;
    if (this.#isClosed) return { problem: 'the worker is stopping' };

    const connection = new Connection(this.config.endpoint, this.log, () => (this.#freshUntil = 0));
    this.#connections.add(connection);
    void connection.closed.then(() => this.#connections.delete(connection));
    try {
      return await this.#list(connection);
    } catch (error) {
      const problem = connection.explain(error);
      if (!this.#isClosed) this.#noteAway(problem, connection.stderr);
      return { problem };
    }
  }

  async #list(connection: Connection): Promise<Reached> {
    // Set first, so that a change which is announced while the pages are read leaves the listing stale.
    this.#freshUntil = Date.now() + FRESH_MS;
    this.#reached = undefined;
    try {
      const listing = await within(this.config.connectMs, (signal) => connection.list(signal));
      if (this.#away) this.log.info(`${this.config.path} is back`);
      clearTimeout(this.#away?.retry);
      this.#away = undefined;
      return (this.#reached = { connection, listing });
    } catch (error) {
      connection.retire();
      throw error;
    }
  }

  #noteAway(problem: string, stderr: string | undefined): void {
    const before = this.#away;
    const remedy = 'Jobs go on without it, and it is tried again.';
    if (problem !== before?.problem)
      this.log.warn({ stderr }, `mcp_unreachable: ${this.config.path} cannot be reached (${problem}). ${remedy}`);
    clearTimeout(before?.retry);
    const failures = (before?.failures ?? 0) + 1;
    const retry = setTimeout(() => void this.reach(), backoffMs(BACKOFF, failures)).unref();
    this.#away = { problem, failures, retry };
  }
}
