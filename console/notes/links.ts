import type { NoteScope } from '../../core/notes/notes.js';

export function listHref(scope: NoteScope): string {
  return scope === 'shared' ? '/notes/shared' : '/notes';
}

interface View {
  version?: number;
  /** The heading or block to scroll to. */
  at?: string | null;
  isSource?: boolean;
}

/** The path is in the query, where no router or proxy reads anything into its slashes, dots or percent signs. */
export function noteHref({ scope, path }: { scope: NoteScope; path: string }, view: View = {}): string {
  const { version, at, isSource } = view;
  const query = new URLSearchParams({
    path,
    ...(version && { version: String(version) }),
    ...(at && { at }),
    ...(isSource && { view: 'source' }),
  });
  return `${listHref(scope)}/note?${query.toString()}`;
}

export function newNoteHref(scope: NoteScope, path?: string): string {
  return `${listHref(scope)}/new${path ? `?${new URLSearchParams({ path }).toString()}` : ''}`;
}

/** All notes are one page to the router, so it does not reset the scroll position and the focus between them. */
export function goToTop(): void {
  scrollTo(0, 0);
  document.querySelector('main')?.focus({ preventScroll: true });
}
