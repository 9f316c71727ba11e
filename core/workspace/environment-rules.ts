// Which agents may use which environments.
import { configError } from '../kernel/agents/config-fields.js';
import type { ReadyAgent } from '../kernel/agents/config.js';
import { outlastsParks } from './environment.js';

/** Refuses options that the shell's environment would ignore, and an environment that a park would lose. */
export function checkEnvironment(agent: ReadyAgent, agentPath: string): void {
  const { workspace } = agent.definition;
  const shell = typeof workspace === 'object' && workspace.shell;
  if (typeof shell !== 'object' || !shell.environment) return;
  const path = `${agentPath}.workspace.shell`;

  const remedy = "It applies only on the worker's own machine. Remove it, and restrict the environment itself.";
  if (shell.network === false)
    throw configError(`${path}.network`, `Longwatch cannot cut off the network of another environment. ${remedy}`);
  if (shell.requireConfinement)
    throw configError(`${path}.requireConfinement`, `Longwatch cannot confine another environment. ${remedy}`);

  const park = outlastsParks(shell.environment) ? undefined : findPark(agent);
  if (!park) return;
  throw configError(
    `${path}.environment`,
    `is neither suspendable nor durable, so it would be lost while a job waits ${park.reason}. Use an environment that is one of the two, or ${park.remedy}.`,
  );
}

/** One way in which the agent's jobs can park. Even a shell that needs no approval asks about an unknown outcome. */
function findPark({ definition, info, tools }: ReadyAgent): { reason: string; remedy: string } | undefined {
  const isUnattended = definition.unattended === 'deny';
  if (!isUnattended && info.capabilities.includes('respond_to_approval'))
    return { reason: 'for a person', remedy: "set unattended: 'deny'" };
  const onBudgetSpent = definition.onBudgetSpent ?? (isUnattended ? 'stop' : 'ask');
  if (onBudgetSpent === 'ask' && info.capabilities.includes('update_budget'))
    return { reason: 'for a larger budget', remedy: "set onBudgetSpent: 'stop'" };
  const subAgent = [...tools.values()].find((tool) => tool.subAgent);
  return subAgent && { reason: 'for a sub-agent', remedy: `remove the tool ${subAgent.name}` };
}
