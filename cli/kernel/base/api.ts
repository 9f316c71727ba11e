import { setTimeout as sleep } from 'node:timers/promises';
import { EventSourceParserStream } from 'eventsource-parser/stream';
import { findDev } from '../../../client/kernel/base/dev.js';
import type { FollowOptions } from '../../../client/kernel/jobs/log.js';
import { LongwatchError, messageOf, type ErrorCode, type ErrorDetails } from '../../../core/kernel/base/errors.js';
import { isRecord } from '../../../core/kernel/base/json.js';
import { isFinished, type Job } from '../../../core/kernel/jobs/jobs.js';
import type { Delta, LogEntry } from '../../../core/kernel/jobs/log.js';
import type { Page } from '../../../core/kernel/base/pages.js';
import { checkSize } from '../../../core/kernel/base/validation.js';
import type { PageFlags } from './flags.js';
import { tell, type Flags } from './output.js';

const RECONNECT_FOR_MS = 120_000;
const ANSWER_WITHIN_MS = 30_000;
const MOST_WAITS = 30;

/** The HTTP API of `LONGWATCH_URL`, or of the `dev` that is running here. */
export class Api {
  #hasWaited = false;

  constructor(private readonly flags: Flags) {}

  get url(): string {
    return this.#server().url;
  }

  async get<T>(path: string, query: Record<string, string | undefined> = {}): Promise<T> {
    const given = Object.entries(query).filter((entry): entry is [string, string] => entry[1] !== undefined);
    return this.#json(`${path}?${new URLSearchParams(given).toString()}`, {});
  }

  /** The page of a list that the flags ask for. */
  page<T>(
    path: string,
    { limit, cursor }: PageFlags,
    query: Record<string, string | undefined> = {},
  ): Promise<Page<T>> {
    return this.get(path, { ...query, limit, cursor });
  }

  /** Every page of a list. */
  async getAll<T>(path: string, query: Record<string, string> = {}): Promise<T[]> {
    const items: T[] = [];
    let cursor: string | undefined;
    do {
      const page = await this.get<Page<T>>(path, { ...query, cursor });
      items.push(...page.items);
      cursor = page.next ?? undefined;
    } while (cursor);
    return items;
  }

  async post<T>(path: string, body: object = {}): Promise<T> {
    checkSize(body);
    return this.#json(path, { method: 'POST', body: JSON.stringify(body) });
  }

  patch<T>(path: string, body: object): Promise<T> {
    return this.#json(path, { method: 'PATCH', body: JSON.stringify(body) });
  }

  put<T>(path: string, body: object): Promise<T> {
    checkSize(body);
    return this.#json(path, { method: 'PUT', body: JSON.stringify(body) });
  }

  delete<T>(path: string): Promise<T> {
    return this.#json(path, { method: 'DELETE' });
  }

  /** Follows a job's log to its end, through restarts of the server. */
  async *follow(jobId: string, { after = 0, onDelta }: Omit<FollowOptions, 'signal'>): AsyncGenerator<LogEntry> {
    let lostAt: number | undefined;
    let hasConnected = false;
    for (;;) {
      try {
        const { body } = await this.#send(`${jobPath(jobId)}/log?after=${after}`, {}, 'text/event-stream');
        [hasConnected, lostAt] = [true, undefined];
        for await (const event of body
          ?.pipeThrough(new TextDecoderStream())
          .pipeThrough(new EventSourceParserStream()) ?? []) {
          if (event.event === 'delta') onDelta?.(JSON.parse(event.data) as Delta);
          if (event.id === undefined) continue;
          after = Number(event.id);
          yield JSON.parse(event.data) as LogEntry;
        }
        const { items } = await this.get<{ items: LogEntry[] }>(`${jobPath(jobId)}/log`, {
          after: String(after),
          limit: '1',
        });
        if (items.length === 0 && isFinished((await this.get<Job>(jobPath(jobId))).status)) return;
      } catch (error) {
        const isAway = !(error instanceof LongwatchError) || /^not_running$|_unreachable$/.test(error.code);
        if (!hasConnected || !isAway || Date.now() - (lostAt ?? Date.now()) > RECONNECT_FOR_MS) throw error;
        if (lostAt === undefined) tell('The server went away. The job is safe; waiting for the server to come back.');
        lostAt ??= Date.now();
        await sleep(1000);
      }
    }
  }

  async #json<T>(path: string, init: RequestInit): Promise<T> {
    const response = await this.#send(path, init, 'application/json');
    return (await response.json().catch((error: unknown) => {
      throw new LongwatchError('server_unreachable', `the answer was cut off (${messageOf(error)}). Try again.`);
    })) as T;
  }

  /** A request that met a rate limit did nothing, so it is safe to send again. */
  async #send(path: string, init: RequestInit, accept: string): Promise<Response> {
    for (let waits = 0; ; waits++) {
      const signal = accept === 'application/json' ? AbortSignal.timeout(ANSWER_WITHIN_MS) : undefined;
      try {
        return await this.#sendOnce(path, { ...init, signal }, accept);
      } catch (error) {
        const { code, details } = error instanceof LongwatchError ? error : { code: undefined, details: undefined };
        if (code !== 'rate_limited' || details?.limit === 'address' || waits === MOST_WAITS) throw error;
        if (!this.#hasWaited) tell("The server's rate limit was reached. Waiting, and going on.");
        this.#hasWaited = true;
        await sleep(1000 * Math.min(Number(details?.retryAfterSeconds) || 1, 60));
      }
    }
  }

  async #sendOnce(path: string, init: RequestInit, accept: string): Promise<Response> {
    const { url, token } = this.#server();
    const headers = {
      authorization: `Bearer ${token}`,
      accept,
      'content-type': 'application/json',
      'user-agent': 'longwatch-cli',
    };
    const away = (why: string) =>
      new LongwatchError(
        'server_unreachable',
        `${url} ${why}. Start \`longwatch dev\` or \`serve\`, or correct LONGWATCH_URL.`,
      );
    const response = await fetch(`${url}/api${path}`, { ...init, headers }).catch((error: unknown) => {
      throw away(`cannot be reached (${messageOf((error instanceof Error && error.cause) || error)})`);
    });
    if (response.ok && response.headers.get('content-type')?.startsWith(accept)) return response;

    const body: unknown = await response.json().catch(() => undefined);
    const error = isRecord(body) && isRecord(body.error) ? body.error : {};
    const details = isRecord(error.details) ? (error.details as ErrorDetails) : undefined;
    if (typeof error.code === 'string')
      throw new LongwatchError(error.code as ErrorCode, String(error.message), { details });
    throw away(`answered ${response.status}, but not as Longwatch does`);
  }

  /** Looked up for every request, since a `dev` that was restarted may be on another port. */
  #server(): { url: string; token: string } {
    const [url, token] = [process.env.LONGWATCH_URL?.trim(), process.env.LONGWATCH_TOKEN?.trim()];
    if (token && !/^[!-~]+$/.test(token))
      throw new LongwatchError('unauthorized', 'LONGWATCH_TOKEN is not a token. Copy it again.');
    // The local admin's token is never sent to a server that was named by hand.
    if (url && !token)
      throw new LongwatchError('unauthorized', 'LONGWATCH_URL is set without LONGWATCH_TOKEN. Set both.');
    if (url && !/^https?:\/\/[^@]+$/i.test(url))
      throw new LongwatchError('server_unreachable', 'LONGWATCH_URL is not valid. Write it like http://host:7411.');
    if (url && token) return { url: url.replace(/(\/api)?\/*$/, ''), token };
    const dev = findDev(this.flags.dataDir, process.env);
    if (dev) return { url: dev.url, token: token || dev.token };
    throw new LongwatchError(
      'not_running',
      'no `longwatch dev` is running here. Start one, or set LONGWATCH_URL and LONGWATCH_TOKEN.',
    );
  }
}

export function jobPath(id: string): string {
  return itemPath('job', id);
}

export function approvalPath(id: string): string {
  return itemPath('approval', id);
}

/** A URL swallows an empty or dotted segment, and would name another route. */
export function itemPath(
  kind: 'job' | 'approval' | 'user' | 'token' | 'rule' | 'agent' | 'event' | 'webhook' | 'channel' | 'notification',
  id: string,
): string {
  if (!/^\.{0,2}$/.test(id)) return `/${kind}s/${encodeURIComponent(id)}`;
  throw new LongwatchError(`unknown_${kind}`, `"${id}" is not an id. \`longwatch ${kind}s\` lists yours.`);
}
