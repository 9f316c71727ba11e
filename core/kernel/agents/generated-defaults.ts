import type { z } from 'zod';

const RECENT_MS = 60_000;

/**
 * An `override` for `z.toJSONSchema`. Zod writes one sample of a default such as `() => randomUUID()` into the schema,
 * which would make the same tool look changed each time that a worker starts.
 */
export const dropGeneratedDefault: NonNullable<z.core.ToJSONSchemaParams['override']> = (part) => {
  const { def } = part.zodSchema._zod;
  if (def.type !== 'default' && def.type !== 'prefault') return;
  // Zod calls a default function at each read, so read it twice. A clock may give equal values, hence `isNow`.
  const [first, second] = [def.defaultValue, def.defaultValue];
  if (JSON.stringify(first) === JSON.stringify(second) && !isNow(first)) return;
  delete part.jsonSchema.default;
  delete part.jsonSchema._prefault;
};

function isNow(value: unknown): boolean {
  const time = typeof value === 'string' ? Date.parse(value) : value;
  return typeof time === 'number' && Math.abs(time - Date.now()) < RECENT_MS;
}
