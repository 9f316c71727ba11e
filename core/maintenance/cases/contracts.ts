import { z } from 'zod';
import { CASE_LIMITS, WEIGHTS, type CaseKind } from './cases.js';
import { duration } from '../../kernel/base/durations.js';
import { foreignId } from '../../kernel/base/ids.js';
import { adoptionReceiptSchema, adoptionSchema } from '../../orientation/orientation.js';
import { standingSchema } from '../../releases/contracts.js';
import { pageQuerySchema } from '../../kernel/base/pages.js';

const kindSchema = z.enum(Object.keys(WEIGHTS) as CaseKind[]);
const statusSchema = z.enum(['open', 'deferred', 'selected', 'in_progress', 'resolved', 'cancelled']);
const readinessSchema = z.enum(['gathering', 'ready', 'needs_evidence']);

export const caseContract = z.object({
  id: z.string(),
  agent: z.string(),
  user: z.string(),
  kind: kindSchema,
  cause: z.string(),
  impact: z.object({
    score: z.int().describe('weight × (occurrences + jobs)'),
    weight: z.int(),
    occurrences: z.int(),
    jobs: z.int(),
    lastSeenAt: z.iso.datetime(),
  }),
  readiness: readinessSchema,
  missing: z.array(z.string()).describe('What a case that needs evidence lacks'),
  status: statusSchema,
  repair: standingSchema.nullable().describe('The release that resolved it, which may no longer be active'),
  regressed: standingSchema.nullable().describe('For a regression: the release that failed probation'),
  provenance: z.object({
    source: z.enum(['observer', 'report', 'probation']),
    jobId: z.string().nullable().describe('The job that first reported it'),
  }),
  heldBy: z.string().nullable().describe('The maintenance job that is working on it'),
  deferredUntil: z.iso.datetime().nullable(),
  createdAt: z.iso.datetime(),
  closedAt: z.iso.datetime().nullable(),
});
export type Case = z.infer<typeof caseContract>;

const referenceSchema = z.object({ kind: z.enum(['job', 'call', 'approval', 'intervention']), ref: z.string() });
export type Reference = z.infer<typeof referenceSchema>;

const evidenceSchema = referenceSchema.extend({
  seenIn: z.string().describe('The job in which it was seen or cited'),
  at: z.iso.datetime(),
  text: z.string().nullable().describe('What it refers to. Null if that does not exist, or is not yours'),
});
export type Evidence = z.infer<typeof evidenceSchema>;

const recordSchema = z.object({
  type: z.enum([
    'opened',
    'selected',
    'deferred',
    'returned',
    'abandoned',
    'quieted',
    'claimed',
    'released',
    'needs_evidence',
    'resolved',
  ]),
  agent: z.string(),
  by: z.string().describe("A user's id, or (agent), (observer), (probation), (maintenance) or (timer)"),
  jobId: z.string().nullable(),
  reason: z.string().nullable(),
  until: z.iso.datetime().nullable(),
  orientation: adoptionReceiptSchema.nullable().describe('What was adopted with a selection'),
  at: z.iso.datetime(),
});
export type CaseRecord = z.infer<typeof recordSchema>;

export const wholeCaseSchema = caseContract.extend({
  evidence: z.array(evidenceSchema).describe('Newest first'),
  history: z.array(recordSchema).describe('Oldest first'),
});
export type WholeCase = z.infer<typeof wholeCaseSchema>;

export const caseQuerySchema = pageQuerySchema.extend({
  agent: foreignId.optional(),
  kind: kindSchema.optional(),
  status: statusSchema.optional(),
  readiness: readinessSchema.optional(),
});
export type CaseQuery = z.input<typeof caseQuerySchema>;

export const frontierQuerySchema = caseQuerySchema.pick({ agent: true, limit: true });
export type FrontierQuery = z.input<typeof frontierQuerySchema>;

export const frontierSchema = z.object({
  items: z.array(caseContract).describe('Selected, then ready, then the rest, each by impact'),
  total: z.int(),
  lastQuiet: recordSchema.nullable(),
});
export type Frontier = z.infer<typeof frontierSchema>;

export const caseText = z.string().regex(/\S/, 'must not be blank').max(CASE_LIMITS.textChars);

export const deadlineSchema = z.union(
  [z.iso.datetime({ offset: true }), duration('1ms', CASE_LIMITS.deferral)],
  `must be a time such as 2030-01-31T09:00:00Z, or a duration of up to ${CASE_LIMITS.deferral} such as '2d'`,
);

const common = {
  id: foreignId.optional().describe('Sent again with the same id, a decision acts once'),
  reason: caseText.optional(),
};

export const decisionSchema = z.discriminatedUnion(
  'decision',
  [
    z.strictObject({
      decision: z.literal('select'),
      case: foreignId,
      orientation: adoptionSchema
        .omit({ operationId: true })
        .optional()
        .describe('A staged revision to adopt. If that is refused, so is the decision'),
      ...common,
    }),
    z.strictObject({ decision: z.literal('defer'), case: foreignId, until: deadlineSchema, ...common }),
    z.strictObject({ decision: z.literal('abandon'), case: foreignId, ...common }),
    z.strictObject({ decision: z.literal('quiet'), agent: foreignId, ...common }),
  ],
  { error: 'must be select, defer, abandon or quiet' },
);
export type CaseDecision = z.input<typeof decisionSchema>;
export type CheckedDecision = z.output<typeof decisionSchema>;

export const decidedSchema = z.object({
  record: recordSchema,
  case: caseContract.nullable().describe('As it stands now. Null for quiet'),
});
export type Decided = z.infer<typeof decidedSchema>;
