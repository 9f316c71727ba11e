import type { ReadyTool } from '../../core/config-tools.js';
import type { ReadyAgent } from '../../core/config.js';
import type { Sql } from '../../store/database.js';
import type { JobRow } from '../../store/jobs.js';
import type { Basics } from '../basics.js';

export interface McpTools {
  /** What the agent's servers offer now, for a worker to publish as it starts. Never throws. */
  current(agent: ReadyAgent): Promise<ReadyTool[]>;
  /** Called before each model call, outside any transaction: fixes the job's tool list. */
  pin(job: JobRow, agent: ReadyAgent, signal: AbortSignal): Promise<void>;
  /** The job's tools. It may be called under the job's lock, so it asks only `sql`, and never a server. */
  pinned(sql: Sql, job: JobRow, agent: ReadyAgent): Promise<ReadyTool[]>;
  close(): Promise<void>;
}

export function openMcp(_basics: Basics): McpTools {
  return { current: async () => [], pin: async () => {}, pinned: async () => [], close: async () => {} };
}
