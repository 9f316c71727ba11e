import { useSearch } from 'wouter/use-browser-location';

/** Escapes the ids in a link: path`/jobs/${id}`. */
export function path(parts: TemplateStringsArray, ...ids: string[]): string {
  return String.raw({ raw: parts }, ...ids.map((id) => encodeURIComponent(id.toWellFormed())));
}

/** The router's own hook decodes the query twice, which would change a path such as `100%25.md`. */
export function useQueryString(): URLSearchParams {
  return new URLSearchParams(useSearch());
}
