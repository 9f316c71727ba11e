import { z } from 'zod';
import type { Agent } from './definitions.js';

export type NotesAccess = 'read' | 'write';
export const notesAccessSchema = z.enum(['read', 'write']);

export type NoteScope = 'private' | 'shared';

/** One user's view of the notes. It can change nothing. */
export interface NotesReader {
  /** `scope` defaults to `'private'`. */
  read(path: string, scope?: NoteScope): Promise<{ text: string } | undefined>;
}

export function noteToolNames(_agent: Agent): string[] {
  return [];
}
