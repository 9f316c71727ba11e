import type { ReadyTool } from '../../core/kernel/agents/config-tools.js';
import type { ReadyAgent } from '../../core/kernel/agents/config.js';
import type { Sql } from '../../store/kernel/base/database.js';
import type { JobRow } from '../../store/kernel/jobs/jobs.js';
import type { Basics } from '../kernel/base/basics.js';

export interface McpTools {
  /** What the agent's servers offer now, for a worker to publish as it starts. Never throws. */
  current(agent: ReadyAgent): Promise<ReadyTool[]>;
  /** Called before each model call, outside any transaction: fixes the job's tool list. */
  pin(job: JobRow, agent: ReadyAgent, signal: AbortSignal): Promise<void>;
  /** The job's tools. It may be called under the job's lock, so it asks only `sql`, and never a server. */
  pinned(sql: Sql, job: JobRow, agent: ReadyAgent): Promise<ReadyTool[]>;
  close(): Promise<void>;
}

/** The SDK is slow to load, so only a worker with an agent that uses a server loads it. */
export function openMcp(basics: Basics): McpTools {
  const { mcp } = basics.config;
  const opening = mcp.size > 0 ? import('./pins.js').then(({ Pins }) => new Pins(basics)) : undefined;
  const pinsFor = async (agent: ReadyAgent) => (mcp.has(agent.info.id) ? opening : undefined);
  return {
    current: async (agent) => (await pinsFor(agent))?.current(agent) ?? [],
    pin: async (job, agent, signal) => (await pinsFor(agent))?.pin(job, agent, signal),
    pinned: async (sql, job, agent) => (await pinsFor(agent))?.pinned(sql, job, agent) ?? [],
    close: async () => (await opening)?.close(),
  };
}
