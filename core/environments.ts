import { z } from 'zod';
import type { Agent } from './definitions.js';

export type Workspace = boolean;
export const workspaceSchema = z.boolean();

export interface ReadyEnvironment {
  /** The names of the tools that it gives the agent. */
  toolNames: string[];
}

/** Checks an agent's environment, and fills in its defaults. */
export function prepareEnvironment(agent: Agent, _path: string): ReadyEnvironment | undefined {
  return agent.workspace ? { toolNames: [] } : undefined;
}
