import { createHash } from 'node:crypto';

/** A hash that is kept short, because the state holds thousands. */
export function hash(...parts: string[]): string {
  return createHash('sha256').update(JSON.stringify(parts)).digest('base64url').slice(0, 11);
}

/** Identifies a line by its text and its note's key, wherever in the note it moves. */
export function lineHash(noteKey: string, line: string): string {
  return hash(noteKey, line.trim());
}
