import { z } from 'zod';
import { budgetSchema, dailyBudgetSchema } from '../jobs/budgets.js';
import { checksField } from '../../checks/definitions.js';
import { approvalOption, either, fields, fn, switchable, ttl } from './config-fields.js';
import { duration } from '../base/durations.js';
import { workspaceSchema } from './environments.js';
import { name } from '../base/ids.js';
import { INTERVENTION_KINDS } from '../jobs/interventions.js';
import { isPlaybook, SHARED_FIELDS } from '../../investigations/definitions.js';
import { playbookSchema } from '../../investigations/schema.js';
import { isRecord } from '../base/json.js';
import { LIMITS } from '../base/limits.js';
import { maintainsField, maintenanceField } from '../../maintenance/config.js';
import { mcpServersSchema, mcpUseSchema } from '../../mcp/config.js';
import { notesAccessSchema } from '../../notes/notes.js';
import { notificationSettingsSchema } from '../../notifications/notifications.js';
import { releaseFields } from '../../releases/config.js';
import { retentionSchema } from '../../data/retention.js';
import { roleSchema } from '../access/roles.js';
import { ruleSchema } from '../access/rules.js';
import { scheduleSchema } from '../../passes/schedules.js';

const isModelObject = (value: unknown) =>
  isRecord(value) && typeof value.doStream === 'function' && ['v3', 'v4'].includes(String(value.specificationVersion));

const zodSchema = z.custom(
  (value) => isRecord(value) && '_zod' in value,
  'must be a zod 4 schema, such as z.object({})',
);

const ownTool = fields(
  {
    description: z.string('must be a string that tells the model what the tool does'),
    input: zodSchema,
    effect: z.enum(['read', 'idempotent', 'write']).optional(),
    approval: approvalOption,
    irreversible: z.boolean().optional(),
    timeout: duration('1ms', '12h').optional(),
    local: z.boolean().optional(),
    run: fn('does the work'),
    preview: fn('says what a call would do').optional(),
    reconcile: fn('returns the result of a call that already happened').optional(),
  },
  'a tool from defineTool()',
);

const subAgent = fields({ agent: name, description: z.string().optional(), approval: approvalOption }, 'a sub-agent');

const tool = either((value) => (isRecord(value) && 'agent' in value ? subAgent : ownTool));

const patterns = z.array(z.string().min(1).max(255), "must be a list such as ['issues.*']").min(1).optional();

const agent = fields(
  {
    model: z
      .custom(
        (value) => typeof value === 'string' || isModelObject(value),
        "must be a name such as 'anthropic/<model id>', or a model from an AI SDK 6 or 7 provider",
      )
      .optional(),
    modelOptional: z.boolean().optional(),
    modelSettings: fields(
      {
        contextTokens: z.int().min(1000).optional(),
        maxOutputTokens: z.int().positive().optional(),
        temperature: z.number().nonnegative().optional(),
        providerOptions: z.record(z.string(), z.record(z.string(), z.unknown())).optional(),
      },
      'an object',
    ).optional(),
    modelRetries: fields(
      { max: z.int().min(0).max(100).optional(), firstDelay: duration('1ms', '1h').optional() },
      '{ max, firstDelay }',
    ).optional(),
    description: z.string().optional(),
    instructions: z.string('must be a string that tells the model what to do'),
    ...releaseFields,
    checks: checksField,
    maintenance: maintenanceField,
    maintains: maintainsField,
    tools: z.record(name, tool, { error: 'must be an object of tools by name, such as { lookup, refund }' }).optional(),
    askUser: switchable(fields({ ttl }, 'true, false or { ttl }')),
    mcp: mcpUseSchema.optional(),
    workspace: workspaceSchema.optional(),
    notify: z.boolean().optional(),
    notes: notesAccessSchema.optional(),
    output: zodSchema.optional(),
    budget: fields(budgetSchema.shape, 'an object such as { maxTurns: 30 }').optional(),
    onBudgetSpent: z.enum(['ask', 'stop']).optional(),
    dailyBudget: dailyBudgetSchema.optional(),
    group: name.optional(),
    approver: fn("returns 'approve', 'deny' or undefined").optional(),
    unattended: z.enum(['park', 'deny']).optional(),
    maxParks: z.int().positive().optional(),
    capabilities: z.array(z.enum(INTERVENTION_KINDS)).optional(),
    schedule: scheduleSchema.optional(),
    events: fields(
      {
        sources: patterns,
        types: patterns,
        batch: z.int().min(1).max(LIMITS.eventsPerPass).optional(),
        wake: switchable(duration('1ms', '1h')),
      },
      'an object such as { wake: true }',
    ).optional(),
    scope: z.enum(['user', 'instance']).optional(),
    passes: fields(
      {
        concurrency: z.int().min(1).max(10_000).optional(),
        maxWorkTime: duration('1ms', '365d').optional(),
        retryDelay: duration('1ms', '6h').optional(),
      },
      'an object such as { concurrency: 5 }',
    ).optional(),
    whoHasWork: fn('gives the ids of the users who have work').optional(),
    conclude: fn('says what to store and send').optional(),
    hasWork: fn('says whether there is work').optional(),
    prompt: z.union([z.string().min(1), fn('')], 'must be a string, or a function that returns one').optional(),
  },
  'an agent from defineAgent()',
);

const playbook = playbookSchema(
  Object.fromEntries(SHARED_FIELDS.map((field) => [field, agent.shape[field]])),
  tool,
  zodSchema,
);

const dollars = z.number().nonnegative();
const price = fields(
  { input: dollars, output: dollars, cacheRead: dollars.optional(), cacheWrite: dollars.optional() },
  '{ input, output } in dollars per million tokens',
);

export const configSchema = fields(
  {
    name: name.optional(),
    agents: z.record(
      name,
      either((value) => (isRecord(value) && isPlaybook(value) ? playbook : agent)),
      {
        error: 'must be an object of agents by name, such as { support: defineAgent(…) }',
      },
    ),
    groups: z
      .record(name, z.array(ruleSchema, 'must be a list of rules').max(1000), 'must be lists of rules by name')
      .optional(),
    roles: z.record(name, roleSchema, "must be roles by name, such as { member: { group: 'standard' } }").optional(),
    mcpServers: mcpServersSchema.optional(),
    notifications: notificationSettingsSchema.optional(),
    retention: retentionSchema.optional(),
    prices: z.record(z.string(), price).optional(),
    concurrency: fields(
      {
        worker: z.int().min(4).max(10_000).optional(),
        models: z.record(z.string(), z.int().min(1).max(10_000)).optional(),
      },
      "an object such as { models: { 'ollama/qwen3': 2 } }",
    ).optional(),
    heartbeatTimeout: duration('1s', '10m').optional(),
  },
  'an object: export default defineConfig({ agents })',
);
