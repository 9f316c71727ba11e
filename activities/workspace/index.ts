import { prepareTool, type ReadyTool } from '../../core/kernel/agents/config-tools.js';
import type { ReadyAgent } from '../../core/kernel/agents/config.js';
import type { Environment } from '../../core/kernel/agents/environments.js';
import type { Basics } from '../kernel/base/basics.js';
import { LocalFolders } from './local-folders.js';
import { openWorkspace } from './workspace.js';

export interface Environments {
  /** The tools that the agent's environment gives it. */
  tools(agent: ReadyAgent): ReadyTool[];
  of(agent: ReadyAgent | undefined): Environment | undefined;
  close(): Promise<void>;
}

export async function openEnvironments(basics: Basics): Promise<Environments> {
  const folders = new LocalFolders(basics);
  const opened = new Map<string, { environment: Environment; tools: ReadyTool[] }>();
  for (const [id, { environment: ready }] of basics.config.agents) {
    if (!ready) continue;
    const path = `agents.${id}.workspace`;
    const environment =
      'adapter' in ready ? ready.adapter : await openWorkspace(basics, folders, ready.workspace, path);
    const tools = Object.entries(environment.tools).map(([name, tool]) => prepareTool(name, tool, `${path}.${name}`));
    opened.set(id, { environment, tools });
  }
  folders.keepTidy();
  return {
    tools: (agent) => opened.get(agent.info.id)?.tools ?? [],
    of: (agent) => agent && opened.get(agent.info.id)?.environment,
    close: () => folders.close(),
  };
}
