import type { ReadyTool } from '../../core/config-tools.js';
import type { ReadyAgent } from '../../core/config.js';
import type { Basics } from '../basics.js';

export interface Environments {
  /** The tools that the agent's environment gives it. */
  tools(agent: ReadyAgent): ReadyTool[];
  close(): Promise<void>;
}

export async function openEnvironments(_basics: Basics): Promise<Environments> {
  return { tools: () => [], close: async () => {} };
}
