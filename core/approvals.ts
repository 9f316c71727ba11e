import { z } from 'zod';
import { targetSchema } from './jobs.js';

export const approvalStatusSchema = z.enum(['pending', 'approved', 'denied', 'expired', 'cancelled']);
export type ApprovalStatus = z.infer<typeof approvalStatusSchema>;

const approvalKindSchema = z.enum(['tool_call', 'unknown_outcome', 'budget']);
export type ApprovalKind = z.infer<typeof approvalKindSchema>;

const args = z.record(z.string(), z.unknown()).nullable();

export const approvalSchema = z.object({
  id: z.string(),
  jobId: z.string(),
  agent: z.string(),
  target: targetSchema,
  kind: approvalKindSchema,
  status: approvalStatusSchema,
  reason: z.string(),
  tool: z.string().nullable(),
  args: args.describe('What was proposed'),
  argsHash: z.string().nullable(),
  editable: z.array(z.string()),
  editedArgs: args.describe('What was approved instead, after an edit'),
  note: z.string().nullable(),
  decidedBy: z.string().nullable(),
  createdAt: z.iso.datetime(),
  expiresAt: z.iso.datetime(),
});
export type Approval = z.infer<typeof approvalSchema>;

export const DEFAULT_TTL = '24h';
