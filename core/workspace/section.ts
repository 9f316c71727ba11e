import { configError } from '../kernel/agents/config-fields.js';
import type { ConfigSection } from '../kernel/agents/config-section.js';
import { ENVIRONMENT, type AgentWithEnvironment } from '../kernel/agents/environments.js';
import { prepareWorkspace, workspaceSchema, workspaceToolNames } from './config.js';
import type { ReadyWorkspace, Workspace } from './config.js';
import { checkEnvironment } from './environment-rules.js';

declare module '../kernel/agents/definitions.js' {
  interface Agent {
    /** Gives each job a folder of its own, and tools to read and write files in it. @default false */
    workspace?: Workspace;
  }
}

declare module '../kernel/agents/environments.js' {
  interface EnvironmentKinds {
    workspace: { workspace: ReadyWorkspace };
  }
}

export const section: ConfigSection = {
  agent: {
    fields: { askUser: { workspace: workspaceSchema.optional() } },
    environment(definition: AgentWithEnvironment, { path }) {
      const workspace = prepareWorkspace(definition.workspace);
      if (workspace && definition[ENVIRONMENT])
        throw configError(`${path}.workspace`, 'the agent has another environment. Keep one.');
      return workspace && { workspace, toolNames: workspaceToolNames(workspace) };
    },
    finish(agent, { path }) {
      checkEnvironment(agent, path);
      return {};
    },
    approvals: ({ definition }) => ({
      'workspace.shell.approval': prepareWorkspace(definition.workspace)?.shell?.approval,
    }),
  },
};
