import type { Page } from '../../core/kernel/base/pages.js';
import type { AgentChanges, AgentStatus, Override, Trigger, Triggered } from '../../core/passes/settings.js';
import { getAgent, listAgents, overrideAgent, updateAgent } from './agents.js';
import { triggerAgent } from './triggers.js';

/** Agents, their schedules and their settings. */
export interface PassClient {
  listAgents(): Promise<Page<AgentStatus>>;
  getAgent(id: string): Promise<AgentStatus>;
  /** Changes an agent's settings for all users. Null resets a setting to the config's value. */
  updateAgent(id: string, changes: AgentChanges): Promise<AgentStatus>;
  /** Changes an agent's settings for this user only. */
  overrideAgent(id: string, changes: Override): Promise<AgentStatus>;
  /** Checks for work now, and starts a pass if there is some. */
  triggerAgent(id: string, options?: Trigger): Promise<Triggered>;
}

export const passOperations = { listAgents, getAgent, updateAgent, overrideAgent, triggerAgent };
