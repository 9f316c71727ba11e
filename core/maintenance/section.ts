import type { ConfigSection } from '../kernel/agents/config-section.js';
import { modelName } from '../kernel/turns/models.js';
import { LOAD_SKILL } from '../releases/skills.js';
import { ATTEMPT_TOOLS, checkMaintenance } from './attempts/config.js';
import { caseToolNames, maintenanceInstructions } from './cases/cases.js';
import { maintainsField, maintenanceField, maintenanceInfo, responsibilityOf } from './config.js';
import type { Maintains, MaintenanceInfo, MaintenanceSettings } from './config.js';

declare module '../kernel/agents/definitions.js' {
  interface Agent {
    /** Opens a case for each of the agent's faults, for a `maintainer()` in the config to repair. @default false */
    maintenance?: boolean | MaintenanceSettings;
    /** Makes each of the agent's jobs an attempt to repair another agent. `maintainer()` sets it. @default none */
    maintains?: Maintains;
  }
}

declare module '../kernel/agents/info.js' {
  interface AgentInfo {
    maintenance: MaintenanceInfo | null;
    /** For a maintainer, the agents that it repairs. */
    maintains: string[] | null;
  }
}

export const section: ConfigSection = {
  agent: {
    fields: { instructions: { maintenance: maintenanceField, maintains: maintainsField } },
    info: ({ maintenance, maintains }, { config: { agents } }) => ({
      maintenance: maintenanceInfo(maintenance),
      maintains: maintains ? (maintains.agents ?? Object.keys(agents).filter((id) => agents[id]?.maintenance)) : null,
    }),
    // A repair may give an agent its first skill.
    toolNames: ({ info: { maintenance, maintains } }) => [
      ...(maintenance ? [LOAD_SKILL, ...caseToolNames(maintenance)] : []),
      ...(maintains ? Object.values(ATTEMPT_TOOLS) : []),
    ],
    instructions: ({ info, definition }) =>
      info.maintenance
        ? maintenanceInstructions(info.maintenance, responsibilityOf(definition.maintenance))
        : undefined,
    // A maintainer runs the checks of the agents that it repairs.
    finish: ({ info }) => ({
      alsoPaysFor: (agents) =>
        (info.maintains ?? []).map((agent) => {
          const judge = agents.get(agent)?.checks?.judge;
          return { agent, unpricedModel: judge && !judge.pricer ? modelName(judge.model) : undefined };
        }),
    }),
  },
  config: { checkAgents: checkMaintenance },
};
