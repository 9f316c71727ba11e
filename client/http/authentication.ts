import type { Context, MiddlewareHandler } from 'hono';
import { LongwatchError } from '../../core/errors.js';
import type { User } from '../../core/users.js';
import { deleteSession, findSessionHolder } from '../../store/sessions.js';
import { findTokenHolder, type Holder } from '../../store/tokens.js';
import type { Backend, Caller } from '../backend.js';
import { signIn } from '../sessions.js';
import { readJson } from './body.js';
import { readSessionCookie, writeSessionCookie } from './cookie.js';
import { requireSameOrigin } from './origins.js';
import type { Site } from './site.js';

export interface Authenticated {
  caller: Caller;
  /** The token that was sent, or that the session stands for. */
  tokenId: string;
  isStillValid: () => Promise<boolean>;
}

const SEND_ONE = 'Send "Authorization: Bearer <token>"; `longwatch users token <user>` makes one.';

/** A bearer token wins over a cookie. Another kind of Authorization may be a proxy's, and is passed over. */
export function authenticate(backend: Backend, site: Site): MiddlewareHandler<{ Variables: Authenticated }> {
  return async (c, next) => {
    const token = /^bearer +(\S+)$/i.exec(c.req.header('authorization') ?? '')?.[1];
    const secret = token ? undefined : readSessionCookie(c, site);
    if (secret && c.req.method !== 'GET' && c.req.method !== 'HEAD') requireSameOrigin(c.req);
    const find = async (): Promise<Holder | undefined> => {
      if (token) return findTokenHolder(backend.db, token);
      return secret ? findSessionHolder(backend.db, secret) : undefined;
    };

    const holder = await find();
    if (!holder) {
      c.header('WWW-Authenticate', 'Bearer');
      if (secret) throw new LongwatchError('unauthorized', 'the session has ended. Sign in again.');
      const what = token ? 'the token is not valid' : 'the request has no token';
      throw new LongwatchError('unauthorized', `${what}. ${SEND_ONE}`);
    }
    const { tokenId, ...user } = holder;
    const program = c.req.header('user-agent') === 'longwatch-cli' ? 'cli' : 'http';
    c.set('caller', { backend, user, via: secret ? 'console' : program });
    c.set('tokenId', tokenId);
    c.set('isStillValid', async () => (await find()) !== undefined);
    await next();
  };
}

export async function openSession(c: Context, { db }: Backend, site: Site): Promise<User> {
  requireSameOrigin(c.req);
  const { user, secret } = await signIn(db, await readJson(c.req));
  const replaced = readSessionCookie(c, site);
  if (replaced) await deleteSession(db, replaced);
  writeSessionCookie(c, site, secret);
  return user;
}

/** It succeeds for a session that has already ended, so that the cookie can always be got rid of. */
export async function closeSession(c: Context, { db }: Backend, site: Site): Promise<{ signedOut: true }> {
  requireSameOrigin(c.req);
  const secret = readSessionCookie(c, site);
  if (secret) await deleteSession(db, secret);
  writeSessionCookie(c, site);
  return { signedOut: true };
}
