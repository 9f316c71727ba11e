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

/** For a new note, `path` is the one that the form began with, if any. */
export function useDraft(kind: 'new' | 'edit', scope: NoteScope, path: string | undefined) {
  const key = JSON.stringify([useMe().id, kind, scope, path]);
  const [draft, setDraft] = useState(drafts.get(key));
  const keep = (next: Draft | undefined) => {
    if (next && isChanged(next)) drafts.set(key, next);
    else drafts.delete(key);
    const what = kind === 'edit' ? `your changes to ${path}` : next?.path ? `the new note ${next.path}` : 'a new note';
    markDraft(key, drafts.has(key) ? what : undefined);
    setDraft(next);
  };
  return [draft, keep] as const;
}
