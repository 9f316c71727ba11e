import { configError } from '../../kernel/agents/config-fields.js';
import type { ReadyAgent } from '../../kernel/agents/config.js';

export const ATTEMPT_TOOLS = {
  read: 'read_candidate',
  write: 'write_candidate',
  check: 'run_checks',
  activate: 'activate_release',
} as const;

/** Checks that the agents' `maintenance` and `maintains` options agree with each other. */
export function checkMaintenance(agents: Map<string, ReadyAgent>): void {
  const subAgents = [...agents.values()].flatMap(({ tools }) => [...tools.values()].map(({ subAgent }) => subAgent));
  for (const [id, { info, definition }] of agents) {
    const errorAt = (field: string, problem: string) => configError(`agents.${id}.${field}`, problem);
    if (skipsApproval(definition) && (info.scope !== 'instance' || subAgents.includes(id)))
      throw errorAt(
        'maintenance.approval',
        "it may serve several users, so an admin must approve its releases. Only an agent with scope: 'instance' that is no sub-agent can do without.",
      );
    if (!info.maintains) continue;

    const own = (['maintenance', 'prompt', 'conclude', 'hasWork', 'whoHasWork', 'events'] as const).find(
      (field) => definition[field],
    );
    if (own) throw errorAt(own, 'a maintainer takes its work from cases, and cannot have this. Remove it.');
    if (definition.selfSteering)
      throw errorAt('selfSteering', 'only people may change what a maintainer is told. Remove it.');
    if (subAgents.includes(id))
      throw errorAt('maintains', 'a maintainer cannot be a sub-agent. Remove the tool that names it.');
    if (info.maintains.length === 0) throw errorAt('maintains', 'no agent has opted in. Add maintenance: true to one.');
    const stray = info.maintains.find((each) => !agents.get(each)?.info.maintenance);
    if (stray)
      throw errorAt('maintains.agents', `${stray} is not an agent that has opted in. Give it maintenance: true.`);
  }
}

export function skipsApproval({ maintenance }: ReadyAgent['definition']): boolean {
  return typeof maintenance === 'object' && maintenance.approval === false;
}
