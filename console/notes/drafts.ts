import { useState } from 'react';
import type { NoteScope } from '../../core/notes/notes.js';
import { useMe } from '../api/session.js';
import { markDraft } from '../ui/unsaved.js';

export interface Draft {
  path: string;
  text: string;
  /** The version that it began from, which is 0 for a new note, and that version's text. */
  base: { version: number; text: string };
}

/** Drafts survive navigation and signing in again. They are only in memory, so signing out asks first. */
const drafts = new Map<string, Draft>();

export function isChanged({ text, base }: Draft): boolean {
  return text !== base.text;
}

/** Without `path`, returns the draft of a new note. */
export function useDraft(scope: NoteScope, path?: string) {
  const key = JSON.stringify([useMe().id, scope, path]);
  const [draft, setDraft] = useState(drafts.get(key));
  const keep = (next: Draft | undefined) => {
    if (next && isChanged(next)) drafts.set(key, next);
    else drafts.delete(key);
    markDraft(key, drafts.has(key) ? (path ? `your changes to ${path}` : 'a new note') : undefined);
    setDraft(next);
  };
  return [draft, keep] as const;
}
