import { z } from 'zod';
import { budgetSchema, dailyBudgetSchema } from './budgets.js';
import { INTERVENTION_KINDS } from './interventions.js';

/** What workers publish about an agent, so that the API needs none of the user's code. */
export const agentInfoSchema = z.object({
  id: z.string(),
  description: z.string().nullable(),
  model: z.string(),
  priced: z.boolean().describe('The model has a known price, so cost is counted'),
  capabilities: z.array(z.enum(INTERVENTION_KINDS)),
  budget: budgetSchema,
  dailyBudget: dailyBudgetSchema.nullable(),
  group: z.string().nullable(),
  schedule: z.union([z.object({ every: z.string() }), z.object({ cron: z.string() })]).nullable(),
  tools: z.array(
    z.object({
      name: z.string(),
      description: z.string(),
      effect: z.enum(['read', 'idempotent', 'write']),
      asks: z.boolean().describe('When no rule says otherwise'),
      irreversible: z.boolean(),
      approvers: z.array(z.string()).nullable(),
      inputSchema: z.record(z.string(), z.unknown()),
    }),
  ),
});
export type AgentInfo = z.infer<typeof agentInfoSchema>;
