import { z } from 'zod';
import { name, userId } from './ids.js';

function isTimeZone(timeZone: string): boolean {
  try {
    return Boolean(new Intl.DateTimeFormat('en', { timeZone }));
  } catch {
    return false;
  }
}

export const userSchema = z.object({ id: z.string(), role: z.string(), timeZone: z.string() });
export type User = z.infer<typeof userSchema>;

export const newUserSchema = z.strictObject({
  id: userId,
  role: name.default('member'),
  timeZone: z.string().refine(isTimeZone, "must be an IANA time zone such as 'Europe/Paris'").default('UTC'),
});
export type NewUser = z.input<typeof newUserSchema>;
