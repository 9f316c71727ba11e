import { z } from 'zod';
import { fields } from './config-fields.js';
import { findUnstorable, isDeeperThan } from '../base/json.js';
import { LIMITS } from '../base/limits.js';
import type { Conclusion } from './contexts.js';

export const storable = z
  .unknown()
  .refine((value) => !isDeeperThan(value, LIMITS.nesting), { error: 'is nested too deep', abort: true })
  .refine((value) => !findUnstorable(value, 'value'), { error: 'must be plain JSON', abort: true })
  .refine((value) => Buffer.byteLength(JSON.stringify(value)) <= LIMITS.stateBytes, 'must be at most 1 MiB')
  .optional();

export const briefingSchema = fields(
  { text: z.string().regex(/\S/, 'must not be empty').nullable(), memo: storable },
  'text, or { text, memo }',
);

const ownFields = {
  counters: z
    .record(z.string().regex(/^[a-z]\w{0,31}$/i, 'must be one word'), z.number())
    .refine((counters) => Object.keys(counters).length <= 32, 'may be at most 32')
    .optional(),
  output: storable,
};

/** Checks what an agent's `conclude` returns. `added` are the fields that features add to it. */
export function conclusionSchemaWith(added: z.ZodRawShape): z.ZodType<Conclusion> {
  const shape = { ...added, ...ownFields };
  return fields(shape, `an object such as { ${Object.keys(shape).slice(0, 2).join(', ')} }`);
}
