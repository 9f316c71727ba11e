import { getCookie, setCookie } from 'hono/cookie';
import { digest } from '../../../core/kernel/base/ids.js';
import { SESSION_SECONDS } from '../../../core/kernel/access/sessions.js';
import type { RequestContext } from './context.js';
import { hostOf } from './origins.js';
import type { Site } from './site.js';

function isHttps(url: string | undefined): boolean {
  return url?.startsWith('https:') ?? false;
}

/** Cookies are shared between ports, so the name depends on the port. `__Host-` stops a sibling domain from setting it. */
function nameOf(c: RequestContext, { publicUrl }: Site): string {
  return `${isHttps(publicUrl) ? '__Host-' : ''}longwatch_${digest(publicUrl ?? hostOf(c.req)).slice(0, 12)}`;
}

export function readSessionCookie(c: RequestContext, site: Site): string | undefined {
  return getCookie(c, nameOf(c, site)) || undefined;
}

/** Without a secret, removes the cookie. */
export function writeSessionCookie(c: RequestContext, site: Site, secret?: string): void {
  setCookie(c, nameOf(c, site), secret ?? '', {
    httpOnly: true,
    sameSite: 'Strict',
    secure: isHttps(site.publicUrl) || isHttps(c.req.header('origin')),
    // `__Host-` requires the path `/`. Otherwise `/api` keeps the cookie from the pages of other servers on this host.
    path: isHttps(site.publicUrl) ? '/' : '/api',
    maxAge: secret ? SESSION_SECONDS : 0,
  });
}
