// A receipt records one step. It has no time or random id, so the same evidence always gives the same receipts.
import { z } from 'zod';

export const phaseSchema = z.enum([
  'ready',
  'awaiting_passive_evidence',
  'awaiting_active_evidence',
  'awaiting_review',
  'completed',
  'halted',
]);
export type Phase = z.infer<typeof phaseSchema>;

export const stopSchema = z.enum([
  'objective_complete',
  'no_eligible_action',
  'review_refused',
  'adaptation_limit',
  'cycle_limit',
  'budget',
  'cancelled',
  'halted_by_rule',
]);
export type Stop = z.infer<typeof stopSchema>;

export const actionOutcomeSchema = z.enum([
  'success',
  'false_positive',
  'confirmed_negative',
  'blocked',
  'unknown',
  'needs_review',
]);
export type ActionOutcome = z.infer<typeof actionOutcomeSchema>;

/** `dormant` means its `when` does not hold. `displaced` has a confirmed rival. `mended` counts as `confirmed` too. */
export const standingSchema = z.enum(['dormant', 'open', 'displaced', 'confirmed', 'rejected', 'mended']);
export type Standing = z.infer<typeof standingSchema>;

/** `person`: a rule asked for the action, and only a person's review let it run. */
export const originSchema = z.enum(['planner', 'rule', 'probe', 'person']);
export type Origin = z.infer<typeof originSchema>;

const beliefSchema = z.object({
  hypothesis: z.string(),
  standing: standingSchema,
  confidence: z.number().describe('From 0 to 1, in millionths. Only verification makes it certain'),
  signs: z.array(z.object({ sign: z.string(), seen: z.boolean(), evidence: z.array(z.string()) })),
});
export type Belief = z.infer<typeof beliefSchema>;

const rankedSchema = z.object({
  action: z.string(),
  basis: z.enum(['information', 'declared']),
  gain: z.number().describe('Bits expected, or the declared gain times confidence times value'),
  cost: z.int().describe('With the prerequisites that are not done'),
  risk: z.number(),
  score: z.number(),
  expectedCost: z.number().optional().describe('From looking ahead: of reaching the diagnosis, if this comes first'),
});
export type Ranked = z.infer<typeof rankedSchema>;

const exclusionSchema = z.object({
  action: z.string(),
  reason: z.enum([
    'outranked',
    'already_run',
    'may_have_run',
    'denied_by_policy',
    'suppressed',
    'suppressed_by_experience',
    'over_risk',
    'over_budget',
    'over_limit',
    'requirement_unmet',
    'prerequisite_unavailable',
    'hypothesis_not_open',
    'nothing_to_learn',
  ]),
  detail: z.string(),
});
export type Exclusion = z.infer<typeof exclusionSchema>;

const commandSchema = z.discriminatedUnion('type', [
  z.object({ type: z.literal('execute'), action: z.string(), args: z.record(z.string(), z.unknown()) }),
  z.object({
    type: z.literal('collect_active_evidence'),
    action: z.string().describe('The probe'),
    args: z.record(z.string(), z.unknown()),
    waitMs: z.int(),
  }),
  z.object({ type: z.literal('replan'), waitMs: z.int() }),
  z.object({ type: z.literal('await_review'), action: z.string(), reason: z.string() }),
  z.object({ type: z.literal('complete') }),
  z.object({ type: z.literal('halt'), stop: stopSchema }),
]);
export type Command = z.infer<typeof commandSchema>;

const verificationSchema = z.object({
  action: z.string(),
  stage: z.enum(['passive', 'active']),
  outcome: actionOutcomeSchema,
  cites: z.array(z.string()).describe('The evidence that it rests on'),
  why: z.string(),
});
export type Verification = z.infer<typeof verificationSchema>;

const directiveSchema = z.object({
  do: z.enum(['complete', 'schedule', 'replan', 'retry', 'verify_actively', 'ask_person', 'halt']),
  rule: z.int().nullable().describe("Its number in the playbook's adapt, from 1. Null for a default"),
});

export const receiptSchema = z.object({
  step: z.int(),
  from: phaseSchema,
  to: phaseSchema,
  revision: z.int().describe('Of the knowledge, after this step'),
  evidence: z.array(
    z.object({ id: z.string(), fact: z.string(), value: z.unknown(), source: z.string(), reliability: z.number() }),
  ),
  expired: z.array(z.string()),
  beliefs: z.array(beliefSchema),
  verification: verificationSchema.optional(),
  directive: directiveSchema.optional(),
  ranking: z.array(rankedSchema).optional().describe('The actions that could have run, the chosen one first'),
  passedOver: z.array(exclusionSchema).optional(),
  why: z.string(),
  command: commandSchema,
  origin: originSchema.optional().describe('Where the action that the command runs came from'),
  spent: z.int(),
});
export type Receipt = z.infer<typeof receiptSchema>;

/** An investigation's `output`. */
export interface Report {
  subject: string;
  stop: Stop;
  summary: string;
  hypotheses: (Pick<Belief, 'hypothesis' | 'standing' | 'confidence'> & { description: string })[];
  /** The last value of each, expired or not. */
  facts: Record<string, unknown>;
  /** Each action that was run or refused, with its last outcome. */
  actions: Record<string, ActionOutcome>;
  spent: number;
}
