import { z } from 'zod';
import { budgetSchema, dailyBudgetSchema } from '../jobs/budgets.js';
import { INTERVENTION_KINDS } from '../jobs/interventions.js';
import type { JobKind } from '../jobs/jobs.js';
import { maintenanceInfoSchema } from '../../maintenance/config.js';

export const shownScheduleSchema = z
  .union([z.object({ every: z.string() }), z.object({ cron: z.string() })])
  .nullable();

/** What workers publish about an agent, so that the API needs none of the user's code. */
export const agentInfoSchema = z.object({
  id: z.string(),
  kind: z.enum(['agent', 'playbook']).describe("A playbook's jobs are investigations"),
  description: z.string().nullable(),
  model: z.string().nullable(),
  priced: z.boolean().describe('The model has a known price, so cost is counted'),
  capabilities: z.array(z.enum(INTERVENTION_KINDS)),
  budget: budgetSchema,
  dailyBudget: dailyBudgetSchema.nullable(),
  group: z.string().nullable(),
  hasApprover: z.boolean().describe('It has an approver in code, so no standing rule counts'),
  schedule: shownScheduleSchema,
  events: z
    .object({
      sources: z.array(z.string()),
      types: z.array(z.string()),
      batch: z.int(),
      wakeMs: z
        .int()
        .nullable()
        .describe('How long after the last event a pass starts. Null if events wait for the schedule'),
    })
    .nullable(),
  scope: z.enum(['user', 'instance']),
  passes: z.object({ concurrency: z.int(), maxWorkTime: z.string(), retryDelay: z.string() }),
  maintenance: maintenanceInfoSchema.nullable().describe('Set if it has opted in'),
  maintains: z.array(z.string()).nullable().describe('For a maintainer, the agents that it repairs'),
  tools: z.array(
    z.object({
      name: z.string(),
      description: z.string(),
      effect: z.enum(['read', 'idempotent', 'write']),
      asks: z.boolean().describe('When no rule says otherwise'),
      irreversible: z.boolean(),
      insists: z.string().optional().describe('Why it asks whatever would allow it'),
      approvers: z.array(z.string()).nullable(),
      inputSchema: z.record(z.string(), z.unknown()),
    }),
  ),
});
export type AgentInfo = z.infer<typeof agentInfoSchema>;

/** Also for what an older worker published, before there were such fields. */
export const AGENT_DEFAULTS = {
  kind: 'agent',
  dailyBudget: null,
  group: null,
  hasApprover: false,
  events: null,
  maintenance: null,
  maintains: null,
  scope: 'user',
  passes: { concurrency: 10, maxWorkTime: '30m', retryDelay: '30s' },
} satisfies Partial<AgentInfo>;

export function jobKindOf({ kind }: AgentInfo): JobKind {
  return kind === 'playbook' ? 'investigation' : 'job';
}
