import { setTimeout as sleep } from 'node:timers/promises';

/** A 4xx response, which sending the request again would not change. */
export class RefusedError extends Error {
  readonly status: number;
  readonly code: string | undefined;

  constructor(request: string, status: number, body: string) {
    super(`${request} was answered with ${status} ${body}`);
    this.status = status;
    this.code = (JSON.parse(body) as { error?: { code: string } }).error?.code;
  }
}

/** A client that sends the same request again until it is acknowledged or refused. */
export class Api {
  /** Why requests had to be sent again, and how often. */
  readonly resends = new Map<string, number>();
  readonly #tokens: Map<string, string>;
  readonly #url: string;
  readonly #stop: AbortSignal;

  constructor({ url, token }: { url: string; token: string }, stop: AbortSignal) {
    this.#url = url;
    this.#tokens = new Map([['admin', token]]);
    this.#stop = stop;
  }

  async addUser(id: string): Promise<void> {
    this.#tokens.set(id, (await this.send<{ token: string }>('admin', 'POST', '/users', { id })).token);
  }

  /** For a client of another protocol. */
  addressOf(user: string, path: string) {
    return { url: new URL(path, this.#url), headers: { authorization: `Bearer ${this.#tokens.get(user)}` } };
  }

  get<T>(user: string, path: string): Promise<T> {
    return this.send(user, 'GET', path);
  }

  /** Every page of a list. `path` has a query already. */
  async list<T>(user: string, path: string): Promise<T[]> {
    const all: T[] = [];
    for (let cursor = ''; ;) {
      const { items, next } = await this.get<{ items: T[]; next: string | null }>(user, `${path}&limit=200${cursor}`);
      all.push(...items);
      if (!next) return all;
      cursor = `&cursor=${encodeURIComponent(next)}`;
    }
  }

  async send<T>(user: string, method: string, path: string, body?: object): Promise<T> {
    for (;;) {
      this.#stop.throwIfAborted();
      const answer = await fetch(`${this.#url}/api${path}`, {
        method,
        headers: { authorization: `Bearer ${this.#tokens.get(user)}` },
        ...(body && { body: JSON.stringify(body) }),
        signal: AbortSignal.timeout(20_000),
      })
        .then(async (response) => ({ status: response.status, headers: response.headers, text: await response.text() }))
        .catch(() => undefined);
      if (answer && answer.status < 300) return JSON.parse(answer.text) as T;
      if (answer && answer.status < 500 && answer.status !== 429)
        throw new RefusedError(`${method} ${path}`, answer.status, answer.text);

      const why = String(answer?.status ?? 'no answer');
      this.resends.set(why, (this.resends.get(why) ?? 0) + 1);
      const waitMs = Number(answer?.headers.get('retry-after')) * 1000 || 300 + Math.random() * 600;
      await sleep(waitMs, undefined, { signal: this.#stop });
    }
  }
}
