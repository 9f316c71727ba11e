import { configError } from './config-fields.js';
import type { Agent, Tool } from './definitions.js';

/**
 * The place where a job's tools work, such as a folder. `suspend` and `restore` may each run twice, on any worker, and
 * after the other was interrupted. Both must stop when `signal` aborts.
 */
export interface JobEnvironment {
  tools: Record<string, Tool>;
  /**
   * Stops background work and saves the state, before a job parks and when it ends. Other calls of the same reply may
   * be running or about to start. It must let them finish, and is called again after each one.
   */
  suspend(jobId: string, signal: AbortSignal): Promise<void>;
  /** Before a run's first call, before the first call after a park, and to undo a `suspend` that did not finish. */
  restore(jobId: string, signal: AbortSignal): Promise<void>;
}

/** The key under which an agent brings an `JobEnvironment` of its own. It is not public. */
export const ENVIRONMENT = Symbol('environment');

export type AgentWithEnvironment = Agent & { [ENVIRONMENT]?: Partial<JobEnvironment> };

/** The forms that a checked environment takes. A feature that supplies environments adds its own. */
export interface EnvironmentKinds {
  adapter: { adapter: JobEnvironment };
}

export type ReadyEnvironment = EnvironmentKinds[keyof EnvironmentKinds] & {
  /** The names of the tools that it gives the agent. */
  toolNames: string[];
};

/** Checks an agent's environment: the one that a feature `supplied`, or else the agent's own. */
export function prepareEnvironment(
  agent: AgentWithEnvironment,
  path: string,
  supplied: ReadyEnvironment | undefined,
): ReadyEnvironment | undefined {
  const adapter = agent[ENVIRONMENT];
  const ready = supplied ?? (adapter && prepareAdapter(adapter, path));
  const taken = ready?.toolNames.find((name) => Object.hasOwn(agent.tools ?? {}, name));
  if (taken)
    throw configError(`${path}.tools.${taken}`, "the agent's environment has a tool of this name. Rename yours.");
  return ready;
}

function prepareAdapter(adapter: Partial<JobEnvironment>, path: string): ReadyEnvironment {
  for (const step of ['restore', 'suspend'] as const) {
    if (typeof adapter[step] !== 'function')
      throw configError(
        path,
        `its environment cannot ${step}, so a job that parked would lose its work. Add ${step}().`,
      );
  }
  if (!adapter.tools) throw configError(path, 'its environment has no tools. Add them.');
  return { adapter: adapter as JobEnvironment, toolNames: Object.keys(adapter.tools) };
}
