import { shorten } from './text.js';

/** The parts of a path with slashes: `a//./b` gives `a` and `b`. */
export function namesOf(path: string): string[] {
  return path.split('/').filter((name) => name !== '' && name !== '.');
}

/** A path as an error message shows it. */
export function quotePath(path: string): string {
  return JSON.stringify(shorten(path, 200));
}

/** The key by which a path is looked up. It is the same in any letter case and Unicode form. */
export function keyOf(path: string): string {
  // The lower case of a sigma depends on what follows it.
  return path.toLowerCase().replaceAll('ς', 'σ').normalize('NFC');
}
