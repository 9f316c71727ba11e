import type { Page, PageQuery } from '../../core/kernel/base/pages.js';
import type { AgentChanges, AgentStatus, Override, Pass, Trigger, Triggered } from '../../core/passes/settings.js';
import { getAgent, listAgents, listPasses, overrideAgent, updateAgent } from './agents.js';
import { triggerAgent } from './triggers.js';

/** Agents, their schedules and their settings. */
export interface PassClient {
  listAgents(): Promise<Page<AgentStatus>>;
  getAgent(id: string): Promise<AgentStatus>;
  /** This user's passes, newest first. Every admin sees those of an agent with the scope `instance`. */
  listPasses(id: string, query?: PageQuery): Promise<Page<Pass>>;
  /** Changes an agent's settings for all users. Null resets a setting to the config's value. */
  updateAgent(id: string, changes: AgentChanges): Promise<AgentStatus>;
  /** Changes an agent's settings for this user only. */
  overrideAgent(id: string, changes: Override): Promise<AgentStatus>;
  /** Checks for work now, and starts a pass if there is some. */
  triggerAgent(id: string, options?: Trigger): Promise<Triggered>;
}

export const passOperations = { listAgents, getAgent, listPasses, updateAgent, overrideAgent, triggerAgent };
