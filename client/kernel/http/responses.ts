import type { Context } from 'hono';
import type { ContentfulStatusCode } from 'hono/utils/http-status';
import { ERROR_STATUS, type LongwatchError } from '../../../core/kernel/base/errors.js';
import { toJson } from '../../../core/kernel/base/text.js';

export function respond(c: Context, { code, message, details }: LongwatchError): Response {
  if (code === 'rate_limited') c.header('Retry-After', String(details?.retryAfterSeconds));
  return sendJson(c, { error: { code, message, details } }, ERROR_STATUS[code]);
}

/** Sends JSON with control characters escaped, so that it is safe to print in a terminal. */
export function sendJson(c: Context, value: object, status: ContentfulStatusCode): Response {
  return c.body(toJson(value), status, { 'Content-Type': 'application/json' });
}
