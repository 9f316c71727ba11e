// The console's only way to the server: the public HTTP API, with the session's cookie.
import { reportAway } from './connection.js';

const PATIENCE_MS = 30_000;

export type Query = Record<string, string | number | boolean | null | undefined>;

export class ApiError extends Error {
  constructor(
    readonly code: string,
    message: string,
    /** 0 if no answer came. */
    readonly status: number,
    readonly details?: Record<string, unknown>,
  ) {
    super(message);
  }

  /** The server, or what it needs, is away. The same request may work later. */
  get isAway(): boolean {
    return this.status === 0 || (this.status >= 502 && this.status <= 504);
  }
}

/** Puts ids into a path, for the API or for a link: path`/jobs/${id}`. */
export function path(parts: TemplateStringsArray, ...ids: string[]): string {
  return String.raw({ raw: parts }, ...ids.map((id) => encodeURIComponent(id.toWellFormed())));
}

export function urlOf(route: string, query: Query = {}): string {
  const given = Object.entries(query).flatMap(([name, value]) =>
    value === undefined || value === null || value === '' ? [] : [[name, String(value)]],
  );
  return `/api${route}${given.length > 0 ? `?${new URLSearchParams(given).toString()}` : ''}`;
}

async function request<T>(method: string, url: string, body?: unknown): Promise<T> {
  const init: RequestInit = { method, signal: AbortSignal.timeout(PATIENCE_MS) };
  if (body !== undefined)
    Object.assign(init, { body: JSON.stringify(body), headers: { 'Content-Type': 'application/json' } });
  const response = await fetch(url, init).catch(() => undefined);
  const answer = (await response?.json().catch(() => undefined)) as (T & { error?: Partial<ApiError> }) | undefined;
  if (response?.ok && answer) {
    reportAway(false);
    return answer;
  }
  const unanswered =
    method === 'GET'
      ? 'the server did not answer.'
      : 'the server did not answer, so this may or may not have been done.';
  const { code = 'server_unreachable', message = unanswered, details } = answer?.error ?? {};
  const error = new ApiError(code, message, response && !response.ok ? response.status : 0, details);
  if (method === 'GET') reportAway(error.isAway);
  throw error;
}

export const api = {
  get: <T>(route: string, query?: Query) => request<T>('GET', urlOf(route, query)),
  post: <T>(route: string, body: object = {}) => request<T>('POST', urlOf(route), body),
  put: <T>(route: string, body: object) => request<T>('PUT', urlOf(route), body),
  patch: <T>(route: string, body: object) => request<T>('PATCH', urlOf(route), body),
  delete: <T>(route: string, query?: Query) => request<T>('DELETE', urlOf(route, query)),
};

/** For a request that may be sent twice and must act once. `crypto.randomUUID` needs HTTPS. */
export function newRequestId(): string {
  return `console_${Array.from(crypto.getRandomValues(new Uint8Array(12)), (byte) => byte.toString(16).padStart(2, '0')).join('')}`;
}
