import { prepareTool } from '../../core/kernel/agents/config-tools.js';
import type { ReadyAgent } from '../../core/kernel/agents/config.js';
import type { Tool } from '../../core/kernel/agents/definitions.js';
import type { JobEnvironment } from '../../core/kernel/agents/environments.js';
import type { BaseServices, Feature } from '../kernel/base/services.js';
import { LeasedFolders } from './leased-folders.js';
import { openWorkspace, setUpShell, workspaceTools } from './workspace.js';

export function workspaceFeature(base: BaseServices): Feature {
  const folders = new LeasedFolders(base);
  const opened = new Map<string, JobEnvironment>();
  const prepare = ({ info }: ReadyAgent, tools: Record<string, Tool> = {}) =>
    Object.entries(tools).map(([name, tool]) => prepareTool(name, tool, `agents.${info.id}.workspace.${name}`));

  return {
    async start() {
      for (const [id, agent] of base.config.agents) {
        const { environment: ready } = agent;
        if (!ready) continue;
        const path = `agents.${id}.workspace`;
        opened.set(id, 'adapter' in ready ? ready.adapter : await openWorkspace(base, folders, ready.workspace, path));
      }
      folders.keepTidy();
    },
    environmentOf: (agent) => opened.get(agent.info.id),
    tools: {
      forAgent: (_services, agent) => prepare(agent, opened.get(agent.info.id)?.tools),
      async withoutDatabase(agent) {
        const { environment: ready } = agent;
        if (!ready) return [];
        if ('adapter' in ready) return prepare(agent, ready.adapter.tools);
        const unchecked = { problem: 'no command runs without a database' };
        return prepare(
          agent,
          workspaceTools(base, folders, ready.workspace, setUpShell(base, ready.workspace, unchecked)),
        );
      },
    },
    close: () => folders.close(),
  };
}
