import { AGENT_DEFAULTS, type AgentInfo } from './info.js';
import type { OutputSchema } from '../turns/answers.js';
import { ATTEMPT_TOOLS, checkMaintenance } from '../../maintenance/attempts/config.js';
import { DEFAULT_MAX_TURNS, type DailyBudget } from '../jobs/budgets.js';
import { caseToolNames } from '../../maintenance/cases/cases.js';
import { prepareChecks, type ReadyChecks } from '../../checks/definitions.js';
import { wrong } from './config-fields.js';
import { preparePolicy } from '../access/config-policy.js';
import { configSchema } from './config-schema.js';
import { describeTool, jsonSchemaOf, prepareTools, toolPath, type ReadyTool } from './config-tools.js';
import type { Agent, AgentsConfig, Config, ModelObject } from './definitions.js';
import { toMs } from '../base/durations.js';
import { prepareEnvironment, type ReadyEnvironment } from './environments.js';
import { READ_EVENT } from '../../events/events.js';
import { asStored } from '../base/json.js';
import { budgetOf, INTERVENTION_KINDS } from '../jobs/interventions.js';
import { maintenanceInfo } from '../../maintenance/config.js';
import { prepareMcp, type ReadyMcp } from '../../mcp/config.js';
import { asAgent, reviewTool } from '../../investigations/agents.js';
import { isPlaybook, type Playbook } from '../../investigations/definitions.js';
import { preparePlaybook, type ReadyPlaybook } from '../../investigations/playbooks.js';
import { propertiesOf } from '../base/json-schema.js';
import { findRefusedArgument, modelName, PROVIDERS, splitModelName, type Env } from '../turns/models.js';
import { noteToolNames } from '../../notes/notes.js';
import { NOTIFY, prepareNotifications, type ReadyNotifications } from '../../notifications/notifications.js';
import { findPricer, findWindow, listedName, type Pricer } from '../turns/prices.js';
import type { Concurrency } from '../jobs/concurrency-limiter.js';
import { configuredRelease } from '../../releases/config.js';
import type { Release } from '../../releases/releases.js';
import { LOAD_SKILL } from '../../releases/skills.js';
import type { Retention } from '../../data/retention.js';
import type { Policy } from '../access/roles.js';
import { parseOrThrow } from '../base/validation.js';

/** Errs on the large side: a provider's refusal corrects a guess that is too large, and nothing corrects one too small. */
const UNKNOWN_WINDOW = 256_000;

export interface ReadyAgent {
  info: AgentInfo;
  definition: Agent;
  model: string | ModelObject | undefined;
  pricer: Pricer | undefined;
  windowTokens: number;
  output: OutputSchema | undefined;
  tools: Map<string, ReadyTool>;
  environment: ReadyEnvironment | undefined;
  /** The tools that its options give it, which exist only in a worker. */
  builtIn: string[];
  /** The config's own. A job has the one that it pinned. */
  release: Release;
  checks: ReadyChecks | undefined;
  playbook?: ReadyPlaybook;
  /** With a playbook: the tool that its reviews are calls of. */
  review?: ReadyTool;
}

export interface ReadyConfig {
  name: string;
  heartbeatMs: number;
  concurrency: Concurrency;
  agents: Map<string, ReadyAgent>;
  policy: Policy;
  mcp: ReadyMcp;
  notifications: ReadyNotifications;
  retention: Retention | undefined;
}

/** Checks a user's config and fills in its defaults. */
export function prepareConfig(value: unknown, env: Env): ReadyConfig {
  parseOrThrow(configSchema, value, 'config_invalid');
  const written = Object.entries((value as Config).agents);
  const config: AgentsConfig = {
    ...(value as Config),
    agents: Object.fromEntries(written.map(([id, each]) => [id, isPlaybook(each) ? asAgent(each) : each])),
  };
  const agents = new Map(
    written.map(([id, each]) => [
      id,
      isPlaybook(each) ? prepareInvestigator(id, each, config) : prepareAgent(id, each, config, env),
    ]),
  );
  checkMaintenance(agents);
  checkCostCaps(config, agents);
  return {
    name: config.name ?? 'longwatch',
    concurrency: {
      worker: config.concurrency?.worker ?? 100,
      models: new Map(Object.entries(config.concurrency?.models ?? {})),
    },
    heartbeatMs: toMs(config.heartbeatTimeout ?? '10s'),
    agents,
    policy: preparePolicy(config, [...agents.values()]),
    mcp: prepareMcp(config, env),
    notifications: prepareNotifications(config, env),
    retention: config.retention,
  };
}

function checkCostCaps({ roles = {} }: Config, agents: ReadyConfig['agents']): void {
  for (const [id, { info }] of agents) {
    const caps: [string, DailyBudget | null | undefined][] = [
      [`agents.${id}.budget`, info.budget],
      [`agents.${id}.dailyBudget`, info.dailyBudget],
      ...Object.entries(roles).map(([role, { dailyBudget }]): (typeof caps)[number] => [
        `roles.${role}.dailyBudget`,
        dailyBudget,
      ]),
    ];
    const [path] = caps.find(([, cap]) => cap?.maxCostUsd !== undefined) ?? [];
    const model = path && findUnpriced(agents, id);
    const remedy = `Add prices: { '${model}': { input, output } } to the config, in dollars per million tokens.`;
    if (model) throw wrong(`${path}.maxCostUsd`, `${model} has no known price. ${remedy}`);
  }
}

/** It has no model, whatever `LONGWATCH_MODEL` says, and no turns but those of its sub-agents. */
function prepareInvestigator(id: string, definition: Playbook, config: AgentsConfig): ReadyAgent {
  const playbook = preparePlaybook(definition, `agents.${id}`);
  const agent = prepareAgent(id, asAgent(definition), config, {}, 'playbook');
  const info: AgentInfo = { ...agent.info, budget: budgetOf(definition.budget ?? {}) };
  return { ...agent, info, playbook, review: reviewTool(definition) };
}

function prepareAgent(
  id: string,
  definition: Agent,
  config: AgentsConfig,
  env: Env,
  kind: AgentInfo['kind'] = 'agent',
): ReadyAgent {
  const path = `agents.${id}`;
  const model = definition.model ?? (env.LONGWATCH_MODEL || undefined);
  if (!model && !definition.modelOptional)
    throw wrong(`${path}.model`, "is missing. Set it, or LONGWATCH_MODEL, to a name such as 'anthropic/<model id>'.");
  if (typeof model === 'string' && !splitModelName(model)) {
    const where = definition.model ? `${path}.model` : 'LONGWATCH_MODEL';
    const providers = Object.keys(PROVIDERS).join(', ');
    throw wrong(
      where,
      `${JSON.stringify(model)} is not a model name. Write <provider>/<model id>, with one of ${providers}.`,
    );
  }

  const named = model ? modelName(model) : null;
  const listed = model ? listedName(model, env) : '';
  const pricer = named ? findPricer(listed, config.prices?.[named]) : () => 0;

  const tools = prepareTools(definition, { id, kind }, config);
  if (named) checkArgumentNames(named, tools, { id, kind });
  const info: AgentInfo = {
    id,
    kind,
    description: definition.description ?? null,
    model: named,
    priced: pricer !== undefined,
    capabilities: definition.capabilities ?? [...INTERVENTION_KINDS],
    budget: { maxTurns: DEFAULT_MAX_TURNS, ...budgetOf(definition.budget ?? {}) },
    dailyBudget: definition.dailyBudget ? asStored(definition.dailyBudget) : null,
    group: definition.group ?? null,
    hasApprover: definition.approver !== undefined,
    schedule: definition.schedule ? asStored(definition.schedule) : null,
    ...passesOf(definition, path),
    maintenance: maintenanceInfo(definition.maintenance),
    maintains: definition.maintains
      ? (definition.maintains.agents ?? Object.keys(config.agents).filter((each) => config.agents[each]?.maintenance))
      : null,
    tools: tools.map(describeTool),
  };
  const windowTokens = definition.modelSettings?.contextTokens ?? findWindow(listed) ?? UNKNOWN_WINDOW;
  const output = definition.output && {
    schema: definition.output,
    jsonSchema: jsonSchemaOf(definition.output, `${path}.output`),
  };
  const environment = prepareEnvironment(definition, path);
  const release = configuredRelease(definition, path);
  const builtIn = [...(environment?.toolNames ?? []), ...builtInNames(definition, info, release)];
  return {
    info,
    release,
    checks: prepareChecks(definition, `${path}.checks`, {
      tools: [...tools.map(({ name }) => name), ...builtIn],
      env,
      prices: config.prices,
    }),
    definition,
    model,
    pricer,
    windowTokens,
    output,
    environment,
    builtIn,
    tools: new Map(tools.map((tool) => [tool.name, tool])),
  };
}

function checkArgumentNames(model: string, tools: ReadyTool[], owner: Pick<AgentInfo, 'id' | 'kind'>): void {
  for (const { name, inputSchema } of tools) {
    const problem = findRefusedArgument(model, Object.keys(propertiesOf(inputSchema)));
    if (problem) throw wrong(`${toolPath(owner, name)}.input`, problem);
  }
}

function passesOf(agent: Agent, path: string): Pick<AgentInfo, 'events' | 'scope' | 'passes'> {
  if (agent.hasWork && agent.whoHasWork) throw wrong(`${path}.whoHasWork`, 'takes the place of hasWork. Keep one.');
  // With no schedule, nothing else would ever start a pass.
  const { sources = ['*'], types = ['*'], batch = 50, wake = !agent.schedule } = agent.events ?? {};
  const wakeMs = wake === false ? null : toMs(wake === true ? '2s' : wake);
  return {
    events: agent.events ? { sources, types, batch, wakeMs } : null,
    scope: agent.scope ?? AGENT_DEFAULTS.scope,
    passes: { ...AGENT_DEFAULTS.passes, ...asStored(agent.passes ?? {}) },
  };
}

function builtInNames(agent: Agent, { id, maintenance, maintains }: AgentInfo, { skills }: Release): string[] {
  const names = [
    ...(agent.events ? [READ_EVENT] : []),
    ...(agent.notify ? [NOTIFY] : []),
    ...noteToolNames(agent),
    ...(skills.size > 0 || maintenance ? [LOAD_SKILL] : []),
    ...(maintenance ? caseToolNames(maintenance) : []),
    ...(maintains ? Object.values(ATTEMPT_TOOLS) : []),
  ];
  const taken = names.find((name) => Object.hasOwn(agent.tools ?? {}, name));
  if (taken)
    throw wrong(`agents.${id}.tools.${taken}`, "one of the agent's options adds a tool of this name. Rename yours.");
  return names;
}

/** A cost cap holds only if everything that spends under it has a price. */
export function findUnpriced(agents: ReadyConfig['agents'], id: string): string | undefined {
  const reached = new Set([id]);
  for (const next of reached) {
    const agent = agents.get(next);
    if (agent && !agent.pricer) return agent.info.model ?? id;
    for (const { subAgent } of agent?.tools.values() ?? []) if (subAgent) reached.add(subAgent);
    for (const maintained of agent?.info.maintains ?? []) {
      const judge = agents.get(maintained)?.checks?.judge;
      if (judge && !judge.pricer) return modelName(judge.model);
      reached.add(maintained);
    }
  }
  return undefined;
}
