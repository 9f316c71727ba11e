import { z } from 'zod';
import { LongwatchError, type ErrorCode } from './errors.js';
import { isDeeperThan } from './json.js';
import { LIMITS } from './limits.js';
import { shorten } from './text.js';

/** One line that names each wrong field. */
export function describeIssues(error: Pick<z.ZodError, 'issues'>): string {
  const lines = error.issues.slice(0, 5).map((issue) => {
    const path = issue.path.map(String).join('.');
    const message = issue.code === 'invalid_key' ? `this name ${issue.issues[0]?.message}` : issue.message;
    return shorten(path ? `${path}: ${message}` : message, 400);
  });
  return lines.join('; ');
}

export function parseOrThrow<T>(schema: z.ZodType<T>, value: unknown, code: ErrorCode = 'invalid_request'): T {
  const parsed = schema.safeParse(value);
  if (parsed.success) return parsed.data;
  throw new LongwatchError(code, `${describeIssues(parsed.error)}. Correct it and try again.`);
}

/** Checks the options of a function such as `memoryLint`. An error's path starts with the function's name. */
export function parseOptions<T>(name: string, schema: z.ZodType<T>, options: unknown): T {
  return parseOrThrow(z.object({ [name]: schema }), { [name]: options }, 'config_invalid')[name] as T;
}

/** Applies the limits on an HTTP body to a value that a program passes to the client directly. */
export function checkSize(value: unknown): void {
  if (isDeeperThan(value, LIMITS.nesting))
    throw new LongwatchError('too_deep', `the request is nested more than ${LIMITS.nesting} levels deep. Flatten it.`);
  if (Buffer.byteLength(JSON.stringify(value) ?? '') > LIMITS.bodyBytes) throw tooLarge();
}

export function tooLarge(): LongwatchError {
  return new LongwatchError('too_large', 'the request is over 4 MiB. Send less, or let a tool fetch the content.');
}
