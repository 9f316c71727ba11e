import { z } from 'zod';
import { tryOr } from '../base/errors.js';
import { dailyBudgetSchema } from '../jobs/budgets.js';
import { fields } from '../agents/config-fields.js';
import { name, userId } from '../base/ids.js';

export const userSchema = z.object({ id: z.string(), role: z.string(), timeZone: z.string() });
export type User = z.infer<typeof userSchema>;

const isTimeZone = (timeZone: string) => tryOr(() => new Intl.DateTimeFormat('en', { timeZone }), false);
const timeZone = z.string().refine(isTimeZone, "must be an IANA time zone such as 'Europe/Paris'");

export const newUserSchema = z.strictObject({
  id: userId,
  role: name.default('member'),
  timeZone: timeZone.default('UTC'),
});
export type NewUser = z.input<typeof newUserSchema>;

export const accountSchema = userSchema.extend({
  disabled: z.boolean().describe('They cannot sign in or use a token, and nothing runs for them'),
  dailyBudget: dailyBudgetSchema.nullable().describe("Their own, in place of their role's"),
});
export type Account = z.infer<typeof accountSchema>;

export const userChangesSchema = fields(
  { role: name.optional(), timeZone: timeZone.optional(), dailyBudget: dailyBudgetSchema.nullable().optional() },
  'an object with role, timeZone or dailyBudget',
);
export type UserChanges = z.input<typeof userChangesSchema>;

export const deletionSchema = z.object({
  outcome: z.enum(['deleted', 'pending']),
  detail: z.string().optional().describe('What it waits for, or what could not be deleted'),
});
export type Deletion = z.infer<typeof deletionSchema>;

export const tokenSchema = z.object({
  id: z.string(),
  user: z.string(),
  label: z.string().nullable(),
  createdAt: z.iso.datetime(),
});
export type Token = z.infer<typeof tokenSchema>;

export const newTokenSchema = z.strictObject({ label: z.string().max(200).optional() });
export type NewToken = z.input<typeof newTokenSchema>;
