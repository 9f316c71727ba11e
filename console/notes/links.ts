import { useSearch } from 'wouter/use-browser-location';
import type { NoteScope } from '../../core/notes/notes.js';

export function listHref(scope: NoteScope): string {
  return scope === 'shared' ? '/notes/shared' : '/notes';
}

/** The path is in the query, where no router or proxy reads anything into its slashes, dots or percent signs. */
export function noteHref({ scope, path }: { scope: NoteScope; path: string }, version?: number): string {
  const query = new URLSearchParams({ path, ...(version && { version: String(version) }) });
  return `${listHref(scope)}/note?${query.toString()}`;
}

/** The router's own hook decodes the query twice, which would change a path such as `100%25.md`. */
export function useQueryString(): URLSearchParams {
  return new URLSearchParams(useSearch());
}
