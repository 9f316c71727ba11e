import { getCookie, setCookie } from 'hono/cookie';
import { digest } from '../../../core/kernel/base/ids.js';
import { SESSION_SECONDS } from '../../../core/kernel/access/sessions.js';
import type { Exchange } from './context.js';
import { hostOf } from './origins.js';
import type { Site } from './site.js';

function isHttps(url: string | undefined): boolean {
  return url?.startsWith('https:') ?? false;
}

/** Browsers do not keep cookies apart by port, so the name does. The prefix stops a sibling domain from setting it. */
function nameOf(c: Exchange, { publicUrl }: Site): string {
  return `${isHttps(publicUrl) ? '__Host-' : ''}longwatch_${digest(publicUrl ?? hostOf(c.req)).slice(0, 12)}`;
}

export function readSessionCookie(c: Exchange, site: Site): string | undefined {
  return getCookie(c, nameOf(c, site)) || undefined;
}

/** With no secret, removes it. */
export function writeSessionCookie(c: Exchange, site: Site, secret?: string): void {
  setCookie(c, nameOf(c, site), secret ?? '', {
    httpOnly: true,
    sameSite: 'Strict',
    secure: isHttps(site.publicUrl) || isHttps(c.req.header('origin')),
    // The prefix demands the root. Without it, the pages of other servers on this host need not be sent the cookie.
    path: isHttps(site.publicUrl) ? '/' : '/api',
    maxAge: secret ? SESSION_SECONDS : 0,
  });
}
