import { shorten } from './text.js';

/** The parts of a path with slashes: `a//./b` gives `a` and `b`. */
export function namesOf(path: string): string[] {
  return path.split('/').filter((name) => name !== '' && name !== '.');
}

/** A path as an error message shows it. */
export function quotePath(path: string): string {
  return JSON.stringify(shorten(path, 200));
}
