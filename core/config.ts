import type { OutputSchema } from './answers.js';
import { z } from 'zod';
import type { AgentInfo } from './agents.js';
import { DEFAULT_TTL } from './approvals.js';
import { DEFAULT_MAX_TURNS } from './budgets.js';
import { wrong } from './config-fields.js';
import { configSchema } from './config-schema.js';
import type { Agent, Config, Effect, ModelObject, SubAgent, Tool } from './definitions.js';
import { toMs } from './durations.js';
import { prepareEnvironment, type ReadyEnvironment } from './environments.js';
import { messageOf } from './errors.js';
import { asStored, isRecord, type JsonObject } from './json.js';
import { budgetOf, INTERVENTION_KINDS } from './interventions.js';
import { prepareMcp, type ReadyMcp } from './mcp.js';
import { modelName, PROVIDERS, splitModelName, type Env } from './models.js';
import { findPricer, findWindow, type Pricer } from './prices.js';
import { parseOrThrow } from './validation.js';

/** Errs on the large side: a provider's refusal corrects a guess that is too large, and nothing corrects one too small. */
const UNKNOWN_WINDOW = 256_000;

/** A tool with every default filled in. */
export interface ReadyTool {
  name: string;
  definition: Tool;
  inputSchema: JsonObject;
  effect: Effect;
  asks: boolean;
  editable: string[];
  ttlMs: number;
  timeoutMs: number;
  /** The agent that answers its calls, in place of `definition.run`. */
  subAgent?: string;
}

export interface ReadyAgent {
  info: AgentInfo;
  definition: Agent;
  model: string | ModelObject;
  pricer: Pricer | undefined;
  windowTokens: number;
  output: OutputSchema | undefined;
  tools: Map<string, ReadyTool>;
  environment: ReadyEnvironment | undefined;
}

export interface ReadyConfig {
  name: string;
  heartbeatMs: number;
  agents: Map<string, ReadyAgent>;
  mcp: ReadyMcp;
}

/** Checks a user's config and fills in its defaults. */
export function prepareConfig(value: unknown, env: Env): ReadyConfig {
  parseOrThrow(configSchema, value, 'config_invalid');
  const config = value as Config;
  const agents = new Map(
    Object.entries(config.agents).map(([id, agent]) => [id, prepareAgent(id, agent, config, env)]),
  );
  for (const [id, { info }] of agents) {
    const model = info.budget.maxCostUsd === undefined ? undefined : findUnpriced(agents, id);
    const remedy = `Add prices: { '${model}': { input, output } } to the config, in dollars per million tokens.`;
    if (model) throw wrong(`agents.${id}.budget.maxCostUsd`, `${model} has no known price. ${remedy}`);
  }
  return {
    name: config.name ?? 'longwatch',
    heartbeatMs: toMs(config.heartbeatTimeout ?? '10s'),
    agents,
    mcp: prepareMcp(config, env),
  };
}

function prepareAgent(id: string, definition: Agent, config: Config, env: Env): ReadyAgent {
  const path = `agents.${id}`;
  const model = definition.model ?? env.LONGWATCH_MODEL;
  if (!model)
    throw wrong(`${path}.model`, "is missing. Set it, or LONGWATCH_MODEL, to a name such as 'anthropic/<model id>'.");
  if (typeof model === 'string' && !splitModelName(model)) {
    const where = definition.model ? `${path}.model` : 'LONGWATCH_MODEL';
    const providers = Object.keys(PROVIDERS).join(', ');
    throw wrong(
      where,
      `${JSON.stringify(model)} is not a model name. Write <provider>/<model id>, with one of ${providers}.`,
    );
  }

  const named = modelName(model);
  const pricer = findPricer(named, config.prices?.[named]);

  const tools = Object.entries(definition.tools ?? {}).map(([name, tool]) => {
    if (name.startsWith('longwatch_'))
      throw wrong(`${path}.tools.${name}`, 'names that start with longwatch_ are reserved. Rename it.');
    const at = `${path}.tools.${name}`;
    return 'agent' in tool ? prepareSubAgent(name, tool, at, config) : prepareTool(name, tool, at);
  });
  const info: AgentInfo = {
    id,
    description: definition.description ?? null,
    model: named,
    priced: pricer !== undefined,
    capabilities: definition.capabilities ?? [...INTERVENTION_KINDS],
    budget: { maxTurns: DEFAULT_MAX_TURNS, ...budgetOf(definition.budget ?? {}) },
    schedule: definition.schedule ? asStored(definition.schedule) : null,
    tools: tools.map(describeTool),
  };
  const windowTokens = definition.modelSettings?.contextTokens ?? findWindow(named) ?? UNKNOWN_WINDOW;
  const output = definition.output && {
    schema: definition.output,
    jsonSchema: jsonSchemaOf(definition.output, `${path}.output`),
  };
  return {
    info,
    definition,
    model,
    pricer,
    windowTokens,
    output,
    environment: prepareEnvironment(definition, path),
    tools: new Map(tools.map((tool) => [tool.name, tool])),
  };
}

export function describeTool({ name, definition, effect, asks, inputSchema }: ReadyTool): AgentInfo['tools'][number] {
  return { name, description: definition.description, effect, asks, inputSchema };
}

const subAgentInput = z.object({ prompt: z.string().regex(/\S/).describe('The task, with all that is needed for it') });

function prepareSubAgent(
  name: string,
  { agent, description, approval = false }: SubAgent,
  path: string,
  { agents }: Config,
): ReadyTool {
  if (!Object.hasOwn(agents, agent))
    throw wrong(`${path}.agent`, `there is no agent ${agent}. Choose from ${Object.keys(agents).join(', ')}.`);
  const definition: Tool = {
    description: description ?? agents[agent]?.description ?? `Hand a task to the agent ${agent}, and get its answer.`,
    // The agent's name is in the schema, and so in the hash: an approval does not carry over to another agent.
    input: subAgentInput.describe(`A task for the agent ${agent}`),
    effect: 'idempotent',
    approval,
    run: () => Promise.reject(new Error('a sub-agent runs as a child workflow')),
  };
  return { ...prepareTool(name, definition, path), subAgent: agent };
}

/** A cost cap holds only if everything that spends under it has a price. */
export function findUnpriced(agents: ReadyConfig['agents'], id: string): string | undefined {
  const reached = new Set([id]);
  for (const next of reached) {
    const agent = agents.get(next);
    if (agent && !agent.pricer) return agent.info.model;
    for (const { subAgent } of agent?.tools.values() ?? []) if (subAgent) reached.add(subAgent);
  }
  return undefined;
}

export function prepareTool(name: string, definition: Tool, path: string): ReadyTool {
  const inputSchema = jsonSchemaOf(definition.input, `${path}.input`);
  if (inputSchema.type !== 'object')
    throw wrong(`${path}.input`, 'must describe an object. Wrap it: z.object({ value: … }).');
  const { approval, effect = 'write' } = definition;
  const { ttl = DEFAULT_TTL, editable = [] } = typeof approval === 'object' ? approval : {};

  const known = isRecord(inputSchema.properties) ? Object.keys(inputSchema.properties) : undefined;
  const stray = known && editable.find((field) => !known.includes(field));
  if (stray) throw wrong(`${path}.approval.editable`, `${stray} is not an argument. Choose from ${known.join(', ')}.`);

  const asks = definition.irreversible === true || (approval === undefined ? effect !== 'read' : approval !== false);
  return {
    name,
    definition,
    inputSchema,
    effect,
    asks,
    editable,
    ttlMs: toMs(ttl),
    timeoutMs: toMs(definition.timeout ?? '5m'),
  };
}

function jsonSchemaOf(schema: z.ZodType, path: string): JsonObject {
  try {
    return asStored(z.toJSONSchema(schema, { io: 'input', target: 'draft-7' })) as JsonObject;
  } catch (error) {
    throw wrong(path, `${messageOf(error)}. Use JSON types, such as z.iso.datetime() for a date.`);
  }
}
