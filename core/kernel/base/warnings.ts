import { shorten } from './text.js';

/** Something that was left out or changed so that the rest could load. */
export interface Warning {
  code: string;
  /** What happened, as a whole sentence. */
  message: string;
  /** What to do about it, as a whole sentence. */
  remedy: string;
}

export function warningText({ code, message, remedy }: Warning): string {
  return `${code}: ${message} ${remedy}`;
}

const NAMES_SHOWN = 5;

/** Such as `a, b, c, d, e and 12 more`. */
export function listSome(names: string[]): string {
  const shown = names.slice(0, NAMES_SHOWN).map((name) => shorten(name, 100));
  const rest = names.length - shown.length;
  return rest > 0 ? `${shown.join(', ')} and ${rest} more` : shown.join(', ');
}
