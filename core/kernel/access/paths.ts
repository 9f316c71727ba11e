import { posix } from 'node:path';
import picomatch from 'picomatch';

const MAX_PATH = 4096;

/** What tools read in ways of their own: control characters, backslashes, `~`, URLs, escapes, and quotes or spaces around it. */
const AMBIGUOUS = /[\p{Cc}\p{Zl}\p{Zp}\\]|^[~\s"']|[\s"']$|^[a-z][\w+.-]*:|%(2e|2f|5c)/iu;

/** One spelling for each path. Undefined for one that climbs out of where it starts, or may mean several things. */
export function normalisePath(path: string): string | undefined {
  if (!path || path.length > MAX_PATH || AMBIGUOUS.test(path)) return undefined;
  const normal = posix.normalize(path.normalize('NFC')).replace(/(?<=.)\/$/, '');
  return /^\.\.(\/|$)/.test(normal) ? undefined : normal;
}

/** Undefined when that cannot be told, as for a relative path and an absolute pattern. */
export function matchPath(pattern: string, path: string, { ignoreCase }: { ignoreCase: boolean }): boolean | undefined {
  const [glob, normal] = [normalisePath(pattern), normalisePath(path)];
  if (glob === undefined || normal === undefined || glob.startsWith('/') !== normal.startsWith('/')) return undefined;
  // Only * and ** are special. A made-up first folder lets ** match the top itself, as it does any other folder.
  const rooted = (text: string) => posix.join('top', text).replace(/\/$/, '');
  const literal = rooted(glob).replace(/[?!+@^$|(){}[\]"']/g, '\\$&');
  const globs = [literal, literal.replace(/(\/\*\*)+$/, '')];
  return picomatch(globs, { dot: true, nocase: ignoreCase, windows: false, fastpaths: false })(rooted(normal));
}
