import { z } from 'zod';
import { ADMIN } from '../kernel/base/ids.js';

/** Where an installation lets channels point. */
export interface Allowed {
  hosts: string[];
  /** Null where it cannot send email. */
  emailDomains: string[] | null;
}

const DOMAIN = String.raw`[a-z\d](?:[a-z\d-]*[a-z\d])?(?:\.[a-z\d](?:[a-z\d-]*[a-z\d])?)*`;
const DOMAIN_PATTERN = new RegExp(String.raw`^(?:\*|(?:\*\.(?=.*\.))?${DOMAIN})$`, 'i');

/** Narrower than the standard: quotes, commas, `%` and `!` can make a server hand the mail to another domain. */
export const emailAddress = z
  .string()
  .max(254, { abort: true })
  .regex(/^[\w+'-]+(?:\.[\w+'-]+)*@[A-Za-z\d-]+(?:\.[A-Za-z\d-]+)*$/, 'must be one address such as ann@example.com');

export const domainPattern = z
  .string()
  .regex(DOMAIN_PATTERN, "must be a domain such as 'example.com' or '*.example.com', or '*'");

const HOST_EXAMPLES = "'hooks.slack.com', '*.example.com', 'example.com:8443' or 'http://10.0.0.5:8080'";
export const hostPattern = z.string().refine(parseHostPattern, `must be a host such as ${HOST_EXAMPLES}, with no path`);

/** Rejects URLs that two parsers might read differently. Requests use the same parsed URL that was checked. */
export function parseUrl(text: string): URL | undefined {
  if (!/^https?:\/\/[^/?#@]+(?:[/?#]|$)/i.test(text) || /[\s\\\p{Cc}\p{Cs}]/u.test(text)) return undefined;
  return URL.canParse(text) ? new URL(text) : undefined;
}

/** ntfy takes JSON at the server's root, with the topic inside. */
export function splitTopic(text: string): { root: string; topic: string } | undefined {
  const url = parseUrl(text);
  const topic = url && !url.search && /\/([\w-]{1,64})$/.exec(url.pathname)?.[1];
  return topic ? { root: new URL('.', url).href, topic } : undefined;
}

function parseHostPattern(pattern: string): { protocol: string; port: string; name: string } | undefined {
  const [, scheme = 'https://', wildcard = '', host] = /^(https?:\/\/)?(\*\.)?([^*/?#]+)\/?$/i.exec(pattern) ?? [];
  const url = host && parseUrl(scheme + host);
  if (!url) return undefined;
  const { protocol, port, hostname } = url;
  // Anyone with a name under a wildcard can point it at a private address. Only TLS verification stops that.
  if (wildcard && (protocol !== 'https:' || !/\.[a-z][\w-]*$/.test(hostname))) return undefined;
  return { protocol, port, name: wildcard + hostname };
}

function matchesName(pattern: string, name: string): boolean {
  return pattern.startsWith('*') ? name.endsWith(pattern.slice(1)) && name.length >= pattern.length : name === pattern;
}

/** An admin may point a channel anywhere. */
export function isAllowed(allowed: Allowed, role: string, target: { url: string } | { address: string }): boolean {
  if ('address' in target) {
    if (!allowed.emailDomains || !emailAddress.safeParse(target.address).success) return false;
    const domain = target.address.slice(target.address.indexOf('@') + 1).toLowerCase();
    return role === ADMIN || allowed.emailDomains.some((pattern) => matchesName(pattern.toLowerCase(), domain));
  }
  const url = parseUrl(target.url);
  if (!url) return false;
  const fits = (host: ReturnType<typeof parseHostPattern>) =>
    host?.protocol === url.protocol && host.port === url.port && matchesName(host.name, url.hostname);
  return role === ADMIN || allowed.hosts.map(parseHostPattern).some(fits);
}

/** What may be shown of where a channel points. */
export function destinationOf(target: { url: string } | { address: string }): string {
  return 'address' in target ? target.address : new URL(target.url).origin;
}
