import type { Context } from 'hono';
import type { Caller } from '../base/backend.js';

/** What the API's routes know of a request, once its token or cookie has been checked. */
export interface Authenticated {
  caller: Caller;
  /** The bearer token's id, or the id of the token that the session was opened with. */
  tokenId: string;
  /** Resolves once the token or session is no longer valid, or `signal` aborts. Rejects if Postgres is down. */
  untilInvalid: (signal: AbortSignal) => Promise<void>;
  /** Set by a route that does its own authentication, so that the failure counts against the sender's address. */
  hasWrongCredentials?: boolean;
}

export type RequestContext = Context<{ Variables: Authenticated }, string, object>;
