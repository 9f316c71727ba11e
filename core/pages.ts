import { z } from 'zod';
import { approvalStatusSchema } from './approvals.js';
import { foreignId } from './ids.js';
import { jobStatusSchema } from './jobs.js';
import { LIMITS } from './limits.js';

export interface Page<T> {
  items: T[];
  /** The cursor of the next page, or null on the last. */
  next: string | null;
}

export function pageSchema<T extends z.ZodType>(item: T) {
  return z.object({ items: z.array(item), next: z.string().nullable() });
}

const limit = (fallback: number) => z.coerce.number<number>().int().min(1).max(LIMITS.pageSize).default(fallback);
const cursor = z
  .string()
  .regex(/^\d{1,15}$/, 'must be the `next` of an earlier page')
  .optional();

export const jobQuerySchema = z.object({
  agent: foreignId.optional(),
  status: jobStatusSchema.optional(),
  limit: limit(50),
  cursor,
});
export type JobQuery = z.input<typeof jobQuerySchema>;

export const approvalQuerySchema = z.object({
  job: foreignId.optional(),
  status: approvalStatusSchema.optional(),
  limit: limit(50),
  cursor,
});
export type ApprovalQuery = z.input<typeof approvalQuerySchema>;

export const logQuerySchema = z.object({
  after: z.coerce.number<number>().int().min(0).default(0),
  limit: limit(LIMITS.pageSize),
  cursor,
});
export type LogQuery = z.input<typeof logQuerySchema>;

/** Makes a page from rows that were fetched with one more than `limit`. */
export function toPage<Row extends { seq: string | number }, T>(
  rows: Row[],
  limit: number,
  show: (row: Row) => T,
): Page<T> {
  const kept = rows.slice(0, limit);
  return { items: kept.map(show), next: rows.length > limit ? String(kept.at(-1)?.seq) : null };
}
