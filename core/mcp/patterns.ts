import { tryOr } from '../kernel/base/errors.js';

const KEEPS_ITS_BACKSLASH = /[\p{L}\p{N}^$\\.*+?()[\]{}|/]/u;

/** Python's and Go's spellings of what JavaScript also has. */
const EQUIVALENTS = new Map([
  ['\\A', '^'],
  ['\\Z', '$'],
  ['\\z', '$'],
  ['(?P<', '(?<'],
  ['\\-', '\\x2d'],
]);

/**
 * The same pattern in the dialect that validators compile: JavaScript's, with the `u` flag. Undefined if it has
 * something else, such as `(?i)` or `[[:alpha:]]`. Without the flag many of those compile, but match other text.
 */
export function toJavaScriptPattern(pattern: string): string | undefined {
  if (compiles(pattern)) return pattern;
  const translated = pattern.replace(/\\[wds]-|\\.|\(\?P</gisu, (token) => {
    // In `[\w-.]` the hyphen is a hyphen, not a range.
    if (/^\\.-$/.test(token)) return `${token.slice(0, 2)}\\x2d`;
    const escaped = token.slice(1);
    return EQUIVALENTS.get(token) ?? (KEEPS_ITS_BACKSLASH.test(escaped) ? token : escaped);
  });
  return compiles(translated) ? translated : undefined;
}

function compiles(pattern: string): boolean {
  return tryOr(() => Boolean(new RegExp(pattern, 'u')), false);
}
