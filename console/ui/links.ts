/** Escapes the ids in a link: path`/jobs/${id}`. */
export function path(parts: TemplateStringsArray, ...ids: string[]): string {
  return String.raw({ raw: parts }, ...ids.map((id) => encodeURIComponent(id.toWellFormed())));
}
