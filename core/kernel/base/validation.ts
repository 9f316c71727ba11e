import { z } from 'zod';
import { LongwatchError, type ErrorCode } from './errors.js';
import { isDeeperThan } from './json.js';
import { LIMITS } from './limits.js';
import { shorten } from './text.js';

const TYPES: Record<string, string | undefined> = {
  string: 'text',
  int: 'a whole number',
  boolean: 'true or false',
  array: 'a list',
  object: 'an object',
  record: 'an object',
};
const UNITS: Record<string, string | undefined> = { string: 'character', array: 'item', set: 'item' };

function describeBound(origin: string, bound: number | bigint, comparison: string): string {
  const unit = UNITS[origin];
  const amount = `${comparison} ${bound.toLocaleString('en', { maximumFractionDigits: 20 })}`;
  return unit ? `must have ${amount} ${unit}${bound === 1 ? '' : 's'}` : `must be ${amount}`;
}

/** Plain words in place of zod's own, such as "Too big: expected string to have <=200 characters". A schema's message wins. */
export const plainErrors: z.core.$ZodErrorMap = (issue) => {
  if (issue.code === 'invalid_type')
    return issue.input === undefined ? 'is required' : `must be ${TYPES[issue.expected] ?? `a ${issue.expected}`}`;
  if (issue.code === 'invalid_value') return `must be ${issue.values.map(String).join(' or ')}`;
  if (issue.origin === 'date') return undefined;
  if (issue.code === 'too_big')
    return describeBound(issue.origin, issue.maximum, issue.exact ? 'exactly' : issue.inclusive ? 'at most' : 'below');
  if (issue.code !== 'too_small') return undefined;
  if (issue.origin === 'string' && issue.minimum === 1 && !issue.exact) return 'must not be empty';
  return describeBound(issue.origin, issue.minimum, issue.exact ? 'exactly' : issue.inclusive ? 'at least' : 'above');
};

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
  const parsed = schema.safeParse(value, { error: plainErrors });
  if (parsed.success) return parsed.data;
  throw new LongwatchError(code, `${describeIssues(parsed.error)}. Correct it and try again.`);
}

/** Checks the options of a function such as `memoryLint`. An error's path starts with the function's name. */
export function parseOptions<T>(name: string, schema: z.ZodType<T>, options: unknown): T {
  return parseArgument(name, schema, options, 'config_invalid');
}

/** Checks what a program passes to a function. An error's path starts with `name`. */
export function parseArgument<T>(name: string, schema: z.ZodType<T>, value: unknown, code?: ErrorCode): T {
  return parseOrThrow(z.object({ [name]: schema }), { [name]: value }, code)[name] as T;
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
