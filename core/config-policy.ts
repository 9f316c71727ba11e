import { wrong } from './config-fields.js';
import type { AgentInfo } from './agents.js';
import type { ReadyTool } from './config-tools.js';
import type { Config } from './definitions.js';
import { asStored, isRecord, type JsonObject } from './json.js';
import { mayBeMcpTool } from './mcp.js';
import { DEFAULT_GROUP, findRole, roleNames, type Policy } from './roles.js';
import { matchesName, type Rule } from './rules.js';

interface ReadyAgent {
  info: AgentInfo;
  tools: Map<string, ReadyTool>;
  builtIn: string[];
}

/** Checks that groups and roles name only what exists: a misspelt deny would otherwise deny nothing, in silence. */
export function preparePolicy(config: Config, agents: ReadyAgent[]): Policy {
  const policy: Policy = asStored({ groups: { [DEFAULT_GROUP]: [], ...config.groups }, roles: config.roles ?? null });
  const checkGroup = (path: string, group: string | null | undefined) => {
    if (group && !Object.hasOwn(policy.groups, group))
      throw wrong(path, `there is no group ${group}. Choose from ${Object.keys(policy.groups).join(', ')}.`);
  };
  for (const [id, role] of Object.entries(policy.roles ?? {})) {
    checkGroup(`roles.${id}.group`, role.group);
    for (const group of role.groups ?? []) checkGroup(`roles.${id}.groups`, group);
  }
  for (const { info, tools } of agents) {
    checkGroup(`agents.${info.id}.group`, info.group);
    for (const { name, approvers } of tools.values()) {
      const stray = approvers?.find((role) => !findRole(policy, role));
      const remedy = `Choose from ${roleNames(policy).join(', ')}.`;
      if (stray)
        throw wrong(`agents.${info.id}.tools.${name}.approval.approvers`, `there is no role ${stray}. ${remedy}`);
    }
  }
  for (const [group, rules] of Object.entries(policy.groups))
    rules.forEach((rule, index) => checkRule(rule, `groups.${group}.${index}`, config, agents));
  return policy;
}

/** Names in rules that none of the published tools has. The config alone cannot tell that of an MCP server's. */
export function findIdleNames({ groups }: Policy, agents: AgentInfo[]): string[] {
  const tools = new Set(agents.flatMap((agent) => agent.tools.map(({ name }) => name)));
  const named = Object.values(groups).flatMap((rules) => rules.flatMap(({ tool }) => tool));
  return [...new Set(named)].filter((name) => !name.includes('*') && !tools.has(name));
}

function checkRule(rule: Rule, path: string, config: Config, agents: ReadyAgent[]): void {
  const findStray = (patterns: string | string[], exists: (name: string) => boolean) =>
    [patterns].flat().find((pattern) => !pattern.includes('*') && !exists(pattern));

  const ids = agents.map(({ info }) => info.id);
  const agent = findStray(rule.agent ?? [], (id) => ids.includes(id));
  if (agent) throw wrong(`${path}.agent`, `there is no agent ${agent}. Choose from ${ids.join(', ')}.`);

  const own = agents.flatMap(({ tools }) => [...tools.values()]);
  const given = agents.flatMap(({ builtIn }) => builtIn);
  const names = [...new Set([...own.map(({ name }) => name), ...given])];
  const tool = findStray(rule.tool, (name) => names.includes(name) || mayBeMcpTool(config, name));
  if (tool) throw wrong(`${path}.tool`, `no agent has a tool ${tool}. Choose from ${names.join(', ') || 'none'}.`);

  // Only the arguments of the config's own tools are known before a worker runs.
  const isKnown = (pattern: string) => !pattern.includes('*') && !given.includes(pattern) && names.includes(pattern);
  const known = own
    .filter(({ name }) => matchesName(rule.tool, name))
    .map(({ inputSchema }) => argumentsOf(inputSchema));
  if (![rule.tool].flat().every(isKnown) || known.includes(undefined)) return;
  const field = Object.keys(rule.when ?? {}).find((each) => !known.flat().includes(each.split('.')[0]));
  if (field)
    throw wrong(`${path}.when`, `${field} is not an argument. Choose from ${[...new Set(known.flat())].join(', ')}.`);
}

/** Undefined where the schema lets other arguments through. */
function argumentsOf({ properties, additionalProperties }: JsonObject): string[] | undefined {
  return isRecord(properties) && !additionalProperties ? Object.keys(properties) : undefined;
}
