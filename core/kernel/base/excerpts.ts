import type { Json } from './json.js';
import { LIMITS } from './limits.js';
import { shorten } from './text.js';

/** Field names that usually say what happened. `NOISE` matches those that are usually useless to a reader. */
const INFORMATIVE =
  /^(action|title|subject|summary|message|text|body|description|status|state|conclusion|severity|error|reason|(full_)?name|login|from|number|ref|amount)$/i;
const NOISE = /(?<!^html)_url$|^url$|^node_id$|^_links$/;
const CHARS_PER_FIELD = 45;

/** A payload as JSON of limited length. A large one keeps some of each of its parts, not just its beginning. */
export function excerptOf(payload: Json): string {
  const limit: number = LIMITS.eventExcerptChars;
  let text = JSON.stringify(payload);
  for (let room = limit; text.length > limit; room = Math.floor(room * 0.8)) text = JSON.stringify(fit(payload, room));
  return text;
}

function fit(value: Json, room: number): Json {
  if (typeof value === 'string') return shorten(value, room);
  if (typeof value !== 'object' || value === null) return value;
  if (room < CHARS_PER_FIELD) return '…';

  const isList = Array.isArray(value);
  const all = Object.entries(value);
  const wanted = isList ? all : all.filter(isInformative).toSorted((a, b) => rankOf(a) - rankOf(b));
  const kept = wanted.slice(0, Math.floor(room / CHARS_PER_FIELD / (isList ? 2 : 1)) || 1);
  const fitted = share(kept, room);
  const more = all.length - kept.length;
  if (isList) return [...fitted.map(([, item]) => item), ...(more > 0 ? [`… ${more} more`] : [])];
  return Object.fromEntries(more > 0 ? [...fitted, ['…', more]] : fitted);
}

type Field = [string, Json];

function isInformative([key, value]: Field): boolean {
  return (
    !NOISE.test(key) && value !== null && value !== '' && (typeof value !== 'object' || Object.keys(value).length > 0)
  );
}

function rankOf([key, value]: Field): number {
  return INFORMATIVE.test(key) ? 0 : typeof value === 'object' ? 1 : 2;
}

/** Small fields stay whole, and the large ones split what is left. */
function share(fields: Field[], room: number): Field[] {
  const sized = fields.map(([key, value]) => ({ key: shorten(key, 40), value, size: JSON.stringify(value).length }));
  let left = room;
  for (const [done, field] of sized.toSorted((a, b) => a.size - b.size).entries()) {
    const own = Math.max(0, Math.floor(left / (sized.length - done)) - field.key.length - 4);
    if (field.size > own) field.value = fit(field.value, own);
    left -= JSON.stringify(field.value).length + field.key.length + 4;
  }
  return sized.map(({ key, value }) => [key, value]);
}
