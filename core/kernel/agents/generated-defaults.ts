import type { z } from 'zod';

const RECENT_MS = 60_000;

/**
 * An `override` for `z.toJSONSchema`. Zod writes one sample of a default such as `() => randomUUID()` into the schema,
 * which would make the same tool look changed each time that a worker starts.
 */
export const dropGeneratedDefault: NonNullable<z.core.ToJSONSchemaParams['override']> = (part) => {
  const { def } = part.zodSchema._zod;
  if (def.type !== 'default' && def.type !== 'prefault') return;
  // Zod does not say whether a default is a function, but calls it at each read. Two reads of a clock can be equal.
  const [first, second] = [def.defaultValue, def.defaultValue];
  if (JSON.stringify(first) === JSON.stringify(second) && !isNow(first)) return;
  delete part.jsonSchema.default;
  delete part.jsonSchema._prefault;
};

function isNow(value: unknown): boolean {
  const time = typeof value === 'string' ? Date.parse(value) : value;
  return typeof time === 'number' && Math.abs(time - Date.now()) < RECENT_MS;
}
