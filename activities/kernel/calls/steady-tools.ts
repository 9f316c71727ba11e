import type { ReadyTool } from '../../../core/kernel/agents/config-tools.js';
import type { ReadyAgent } from '../../../core/kernel/agents/config.js';
import { caseTools } from '../../maintenance/cases/tools.js';
import { eventTools } from '../../events/tools.js';
import { noteTools } from '../../notes/index.js';
import type { Services } from '../base/services.js';

/** A job's tools are asked for at every step, and making their JSON Schemas is slow. Each worker has agents of its own. */
const steady = new WeakMap<ReadyAgent, ReadyTool[]>();

/** The tools that are the same for all of an agent's jobs. */
export function steadyTools(services: Services, agent: ReadyAgent): ReadyTool[] {
  const tools = steady.get(agent) ?? [
    ...agent.tools.values(),
    ...services.environments.tools(agent),
    ...services.outbox.tools(agent),
    ...noteTools(services, agent),
    ...eventTools(services, agent),
    ...caseTools(services, agent),
  ];
  steady.set(agent, tools);
  return tools;
}
