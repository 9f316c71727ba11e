import { setTimeout as sleep } from 'node:timers/promises';

export class Refusal extends Error {
  readonly status: number;

  constructor(request: string, status: number, body: string) {
    super(`${request} was answered with ${status} ${body}`);
    this.status = status;
  }
}

/** A client that sends the same request again until it is acknowledged or refused. */
export class Api {
  /** Why requests had to be sent again, and how often. */
  readonly setbacks = new Map<string, number>();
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

  get<T>(user: string, path: string): Promise<T> {
    return this.send(user, 'GET', path);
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
        throw new Refusal(`${method} ${path}`, answer.status, answer.text);

      const why = String(answer?.status ?? 'no answer');
      this.setbacks.set(why, (this.setbacks.get(why) ?? 0) + 1);
      const waitMs = Number(answer?.headers.get('retry-after')) * 1000 || 300 + Math.random() * 600;
      await sleep(waitMs, undefined, { signal: this.#stop });
    }
  }
}
