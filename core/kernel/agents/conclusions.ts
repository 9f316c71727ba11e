import { z } from 'zod';
import { fields } from './config-fields.js';
import { findUnstorable, isDeeperThan } from '../base/json.js';
import { LIMITS } from '../base/limits.js';
import { newNotificationSchema } from '../../notifications/notifications.js';
import { shorten } from '../base/text.js';

const storable = z
  .unknown()
  .refine((value) => !isDeeperThan(value, LIMITS.nesting), { error: 'is nested too deep', abort: true })
  .refine((value) => !findUnstorable(value, 'value'), { error: 'must be plain JSON', abort: true })
  .refine((value) => Buffer.byteLength(JSON.stringify(value)) <= LIMITS.stateBytes, 'must be at most 1 MiB')
  .optional();

const cut = (length: number) => z.string().transform((text) => shorten(text, length));

export const briefingSchema = fields(
  { text: z.string().regex(/\S/, 'must not be empty').nullable(), memo: storable },
  'text, or { text, memo }',
);

export const conclusionSchema = fields(
  {
    decisions: z
      .array(
        fields({ event: z.string(), decision: cut(100), reason: cut(2000).optional() }, '{ event, decision, reason }'),
      )
      .optional(),
    notifications: z.array(newNotificationSchema).max(LIMITS.eventsPerPass).optional(),
    state: storable,
    counters: z
      .record(z.string().regex(/^[a-z]\w{0,31}$/i, 'must be one word'), z.number())
      .refine((counters) => Object.keys(counters).length <= 32, 'may be at most 32')
      .optional(),
    output: storable,
  },
  'an object such as { decisions, notifications }',
);
export type CheckedConclusion = z.output<typeof conclusionSchema>;
