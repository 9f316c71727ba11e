// Steering text that is sent beside an agent's instructions. It is kept as revisions, in one chain for each scope.
import { z } from 'zod';
import { sourcesSchema } from '../kernel/access/untrusted.js';
import { foreignId } from '../kernel/base/ids.js';
import { pageQuerySchema, pageSchema } from '../kernel/base/pages.js';

export const ORIENTATION_LIMITS = {
  textChars: 8000,
  sources: 20,
  sourceChars: 500,
  /** The most revisions awaiting adoption that a user may have. Their jobs may stage the same number again for them. */
  stagedPerUser: 100,
  /** The most revisions that one job may stage, whether or not they are adopted. */
  revisionsPerJob: 20,
  /** The most revisions for all of one agent's users that a user's jobs may have waiting for an admin. */
  offersPerUser: 3,
} as const;

export const ORIENTATION_MODES = ['form', 'situate', 'elaborate', 'repair'] as const;
export const ORIENTATION_PLACEMENTS = ['before_instructions', 'after_instructions', 'end_of_request'] as const;

const modeSchema = z.enum(ORIENTATION_MODES);
const placementSchema = z.enum(ORIENTATION_PLACEMENTS);
const deliverySchema = z.enum(['next_turn', 'stored_only']);

const agentScope = z.strictObject({ kind: z.literal('agent'), agent: foreignId });
const userScope = z.strictObject({ kind: z.literal('user'), agent: foreignId, user: foreignId });
const jobScope = z.strictObject({ kind: z.literal('job'), job: foreignId });

const scopeSchema = z.discriminatedUnion('kind', [agentScope, userScope, jobScope]);
export type OrientationScope = z.infer<typeof scopeSchema>;

const ownUserScope = userScope.extend({ user: foreignId.optional().describe('Default yourself') });
const givenScopeSchema = z.discriminatedUnion('kind', [agentScope, ownUserScope, jobScope]);
export type GivenScope = z.infer<typeof givenScopeSchema>;

const stampSchema = z.object({
  user: z.string(),
  jobId: z.string().nullable().describe('The job that acted for the user. Shown to that user only'),
  byAgent: z.literal(true).optional().describe('The agent did it in a job of the user, who did not do it themselves'),
});
export type OrientationStamp = z.infer<typeof stampSchema>;

export const newOrientationSchema = z.strictObject({
  scope: givenScopeSchema,
  text: z.string().max(ORIENTATION_LIMITS.textChars).describe("Empty text withdraws the scope's orientation"),
  mode: modeSchema.default('situate'),
  placement: placementSchema.default('after_instructions'),
  sources: z
    .array(z.string().min(1).max(ORIENTATION_LIMITS.sourceChars))
    .max(ORIENTATION_LIMITS.sources)
    .default([])
    .describe('What it is based on, for the record. The model is not sent them'),
  parent: foreignId
    .nullable()
    .optional()
    .describe("The revision that it was written against. Default the scope's head"),
});
export type NewOrientation = z.input<typeof newOrientationSchema>;

export const adoptionSchema = z.strictObject({
  revision: foreignId,
  expectedParent: foreignId.nullable().describe("The scope's head as you last saw it, or null if it had none"),
  operationId: foreignId.describe('The same one again gives the first receipt'),
  delivery: deliverySchema.default('next_turn'),
});
export type Adoption = z.input<typeof adoptionSchema>;

export const adoptionReceiptSchema = z.object({
  operationId: z.string(),
  revision: z.string(),
  scope: scopeSchema,
  parent: z.string().nullable(),
  position: z.int().describe("Its place in the scope's chain, from 1"),
  delivery: deliverySchema,
  actor: stampSchema,
  adoptedAt: z.iso.datetime(),
});
export type AdoptionReceipt = z.infer<typeof adoptionReceiptSchema>;

const withheld = "Null in a whole agent's scope, unless you are an admin or the author";

export const orientationSchema = z.object({
  id: z.string(),
  scope: scopeSchema,
  text: z.string(),
  mode: modeSchema,
  placement: placementSchema,
  author: stampSchema.nullable().describe(withheld),
  sources: z.array(z.string()).nullable().describe(withheld),
  untrusted: sourcesSchema.describe(
    'The sources of untrusted content that it may hold. They mark each job that is sent it',
  ),
  parent: z.string().nullable(),
  stagedAt: z.iso.datetime(),
  adoption: adoptionReceiptSchema
    .pick({ parent: true, position: true, delivery: true, adoptedAt: true })
    .extend({ actor: stampSchema.nullable().describe(withheld) })
    .nullable()
    .describe('Null while it is only staged'),
});
export type Orientation = z.infer<typeof orientationSchema>;

const headSchema = z.object({
  head: z.string().nullable().describe('The last revision adopted: the expected parent of the next'),
  live: z.string().nullable().describe('The revision that models are sent. Null if there is none, or it was withdrawn'),
});
export type OrientationHead = z.infer<typeof headSchema>;

export const orientationPageSchema = pageSchema(orientationSchema).extend({ scope: scopeSchema, ...headSchema.shape });
export type OrientationPage = z.infer<typeof orientationPageSchema>;

const revisionQuerySchema = pageQuerySchema.extend({
  state: z
    .enum(['staged', 'adopted'])
    .optional()
    .describe('Only those that await adoption, or only those that were adopted, latest adoption first'),
});
export type RevisionQuery = z.output<typeof revisionQuerySchema>;

/** A scope with its fields side by side, as a query string has them. */
export const orientationQuerySchema = revisionQuerySchema.extend({
  kind: z.enum(['agent', 'user', 'job']),
  agent: foreignId.optional(),
  user: foreignId.optional(),
  job: foreignId.optional(),
});
export const scopedPageSchema = z.discriminatedUnion('kind', [
  agentScope.extend(revisionQuerySchema.shape),
  ownUserScope.extend(revisionQuerySchema.shape),
  jobScope.extend(revisionQuerySchema.shape),
]);
export type OrientationQuery = z.input<typeof scopedPageSchema>;

/** What a model call needs of a revision. */
export type LiveOrientation = Pick<Orientation, 'id' | 'scope' | 'text' | 'mode' | 'placement' | 'untrusted'> & {
  authorJob: string | null;
};

export function isWithdrawal({ text }: Pick<Orientation, 'text'>): boolean {
  return text.trim() === '';
}

export function describeScope(scope: OrientationScope): string {
  if (scope.kind === 'job') return scope.job;
  return `${scope.agent} for ${scope.kind === 'user' ? scope.user : 'all its users'}`;
}
