// During a deploy, workers run different configs. This decides which configs count, and which of them is the newest.
import type { Policy } from '../access/roles.js';
import { digest } from '../base/ids.js';
import { isSameButForWording } from '../calls/schema-wording.js';
import type { ConfigFingerprint } from './config-fingerprints.js';
import type { ReadyAgent } from './config.js';
import type { AgentInfo } from './info.js';

/** How long to wait for a worker that may only be restarting. */
export const WORKER_WAIT_MS = 60_000;

/** What other workers need to know of a config. It holds no code and no secret. */
export interface ConfigOutline {
  policy: Policy;
  agents: AgentOutline[];
  /** A digest of everything in the config that can withdraw an approval. */
  approvalsDigest: string;
}

export interface AgentOutline extends Pick<AgentInfo, 'id' | 'kind' | 'group' | 'hasApprover' | 'tools'> {
  /** Missing in the outline of an older build. */
  guardUntrusted?: boolean;
  /** A digest of what its turns and functions rely on, apart from its tools. */
  contract: string;
}

/** What a worker has reported about itself. */
export interface WorkerPresence {
  id: string;
  /** `silent` has missed three reports without saying that it stopped, as after a crash. */
  status: 'live' | 'silent' | 'stopped';
  startedAt: Date;
  seenAt: Date;
  configId: string;
  /** Since when workers have run this config, with no break longer than `WORKER_WAIT_MS`. */
  configSince: Date;
}

export interface ConfigPresence {
  id: string;
  /** False for the newest config while its workers may be restarting. */
  isRunning: boolean;
  /** Its worker that started last. */
  workerId: string;
}

export type LiveConfig = ConfigPresence & ConfigOutline & { isOwn: boolean };

/**
 * The configs that count, newest first: those that have a live worker, and the newest even if it has none. That one is
 * probably restarting, unless another worker has started since it was last seen, as in a rollback.
 * `workers` has those that were seen in the last `WORKER_WAIT_MS`.
 */
export function findLiveConfigs(workers: WorkerPresence[]): ConfigPresence[] {
  const newestFirst = workers.toSorted(
    (a, b) => +b.configSince - +a.configSince || +b.startedAt - +a.startedAt || (a.id < b.id ? -1 : 1),
  );
  const newest = newestFirst.filter(({ configId }) => configId === newestFirst[0]?.configId);
  const lastSeen = Math.max(...newest.map(({ seenAt }) => +seenAt));
  const mayBeRestarting =
    newest.every(({ status }) => status !== 'live') && workers.every(({ startedAt }) => +startedAt <= lastSeen);

  const configs = new Map<string, ConfigPresence>();
  for (const { id: workerId, configId: id, status } of newestFirst) {
    const counts = status === 'live' || (mayBeRestarting && id === newest[0]?.configId);
    if (counts && !configs.has(id)) configs.set(id, { id, isRunning: status === 'live', workerId });
  }
  return [...configs.values()];
}

export function findAgentOutline({ agents }: ConfigOutline, id: string): AgentOutline | undefined {
  return agents.find((agent) => agent.id === id);
}

export function findToolOutline(
  config: ConfigOutline,
  agent: string,
  tool: string,
): AgentOutline['tools'][number] | undefined {
  return findAgentOutline(config, agent)?.tools.find(({ name }) => name === tool);
}

/** `info` is the agent as it is published, with all its tools. */
export function outlineAgent({ definition }: ReadyAgent, info: AgentInfo, { parts }: ConfigFingerprint): AgentOutline {
  const { id, kind, group, guardUntrusted, hasApprover, tools } = info;
  const functions = Object.entries(definition).flatMap(([name, value]) =>
    typeof value === 'function' && name !== 'approver' ? name : [],
  );
  // A playbook's stored state refers to all its parts.
  const reliedOn =
    kind === 'agent'
      ? [`agents.${id}.output`, `agents.${id}.settings`]
      : Object.keys(parts).filter((path) => path.startsWith(`agents.${id}.`));
  const data = reliedOn.flatMap((path) => parts[path]?.data ?? []);
  return {
    id,
    kind,
    group,
    guardUntrusted,
    hasApprover,
    tools,
    contract: digest([kind, functions.sort(), data.sort()]),
  };
}

/** Whether either version of an agent can take over a job from the other. Wording and the code of functions may differ. */
export function isInterchangeable(a: AgentOutline, b: AgentOutline): boolean {
  if (a.contract !== b.contract || a.tools.length !== b.tools.length) return false;
  return a.tools.every(({ name, inputSchema }) => {
    const other = b.tools.find((tool) => tool.name === name);
    return other !== undefined && isSameButForWording(inputSchema, other.inputSchema);
  });
}
