import { z } from 'zod';
import type { AgentInfo } from './agents.js';
import { DEFAULT_TTL } from './approvals.js';
import { DEFAULT_MAX_TURNS } from './budgets.js';
import { configSchema } from './config-schema.js';
import type { Agent, Config, Effect, ModelObject, Tool } from './definitions.js';
import { toMs } from './durations.js';
import { LongwatchError, messageOf } from './errors.js';
import { asStored, isRecord, type JsonObject } from './json.js';
import { budgetOf, INTERVENTION_KINDS } from './interventions.js';
import { modelName, PROVIDERS, splitModelName, type Env } from './models.js';
import { findPricer, type Pricer } from './prices.js';
import { parseOrThrow } from './validation.js';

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
}

export interface ReadyAgent {
  info: AgentInfo;
  definition: Agent;
  model: string | ModelObject;
  pricer: Pricer | undefined;
  tools: Map<string, ReadyTool>;
}

export interface ReadyConfig {
  name: string;
  heartbeatMs: number;
  agents: Map<string, ReadyAgent>;
}

/** Checks a user's config and fills in its defaults. */
export function prepareConfig(value: unknown, env: Env): ReadyConfig {
  parseOrThrow(configSchema, value, 'config_invalid');
  const config = value as Config;
  return {
    name: config.name ?? 'longwatch',
    heartbeatMs: toMs(config.heartbeatTimeout ?? '10s'),
    agents: new Map(Object.entries(config.agents).map(([id, agent]) => [id, prepareAgent(id, agent, config, env)])),
  };
}

function wrong(path: string, problem: string): LongwatchError {
  return new LongwatchError('config_invalid', `${path}: ${problem}`);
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
  if (definition.budget?.maxCostUsd !== undefined && !pricer) {
    throw wrong(
      `${path}.budget.maxCostUsd`,
      `${named} has no known price. Add prices: { '${named}': { input, output } } to the config, in dollars per million tokens.`,
    );
  }

  const tools = Object.entries(definition.tools ?? {}).map(([name, tool]) => {
    if (name.startsWith('longwatch_'))
      throw wrong(`${path}.tools.${name}`, 'names that start with longwatch_ are reserved. Rename it.');
    return prepareTool(name, tool, `${path}.tools.${name}`);
  });
  const info: AgentInfo = {
    id,
    description: definition.description ?? null,
    model: named,
    priced: pricer !== undefined,
    capabilities: definition.capabilities ?? [...INTERVENTION_KINDS],
    budget: { maxTurns: DEFAULT_MAX_TURNS, ...budgetOf(definition.budget ?? {}) },
    schedule: definition.schedule ? asStored(definition.schedule) : null,
    tools: tools.map(({ name, definition: { description }, effect, asks, inputSchema }) => ({
      name,
      description,
      effect,
      asks,
      inputSchema,
    })),
  };
  return { info, definition, model, pricer, tools: new Map(tools.map((tool) => [tool.name, tool])) };
}

export function prepareTool(name: string, definition: Tool, path: string): ReadyTool {
  const inputSchema = jsonSchemaOf(definition.input, `${path}.input`);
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

function jsonSchemaOf(input: z.ZodType, path: string): JsonObject {
  let schema: JsonObject;
  try {
    schema = asStored(z.toJSONSchema(input, { io: 'input', target: 'draft-7' })) as JsonObject;
  } catch (error) {
    throw wrong(path, `${messageOf(error)}. Use JSON types, such as z.iso.datetime() for a date.`);
  }
  if (schema.type !== 'object') throw wrong(path, 'must describe an object. Wrap it: z.object({ value: … }).');
  return schema;
}
