import { posix } from 'node:path';
import picomatch from 'picomatch';

const MAX_PATH = 4096;

/** Forms that tools interpret differently: control characters, backslashes, `~`, URLs, escapes, outer quotes. */
const AMBIGUOUS = /[\p{Cc}\p{Zl}\p{Zp}\\]|^[~\s"']|[\s"']$|^[a-z][\w+.-]*:|%(2e|2f|5c)/iu;

/** Normalises a path. Undefined if it is ambiguous, or leaves its starting folder through `..`. */
export function normalisePath(path: string): string | undefined {
  if (!path || path.length > MAX_PATH || AMBIGUOUS.test(path)) return undefined;
  const normal = posix.normalize(path.normalize('NFC')).replace(/(?<=.)\/$/, '');
  return /^\.\.(\/|$)/.test(normal) ? undefined : normal;
}

/** Undefined if the two cannot be compared, such as a relative path and an absolute pattern. */
export function matchPath(pattern: string, path: string, { ignoreCase }: { ignoreCase: boolean }): boolean | undefined {
  const [glob, normal] = [normalisePath(pattern), normalisePath(path)];
  if (glob === undefined || normal === undefined || glob.startsWith('/') !== normal.startsWith('/')) return undefined;
  // Only * and ** are special. A dummy first folder is added so that ** also matches the root folder itself.
  const rooted = (text: string) => posix.join('top', text).replace(/\/$/, '');
  const literal = rooted(glob).replace(/[?!+@^$|(){}[\]"']/g, '\\$&');
  const globs = [literal, literal.replace(/(\/\*\*)+$/, '')];
  return picomatch(globs, { dot: true, nocase: ignoreCase, windows: false, fastpaths: false })(rooted(normal));
}
