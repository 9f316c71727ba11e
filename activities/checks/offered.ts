// An agent's tools as a worker offers them, in a process that has no database.
import { pino } from 'pino';
import { prepareTool, type ReadyTool } from '../../core/kernel/agents/config-tools.js';
import type { ReadyAgent, ReadyConfig } from '../../core/kernel/agents/config.js';
import { LongwatchError } from '../../core/kernel/base/errors.js';
import type { Env } from '../../core/kernel/turns/models.js';
import { warningText } from '../../core/kernel/base/warnings.js';
import type { Basics } from '../kernel/base/basics.js';
import { LocalFolders } from '../workspace/local-folders.js';
import { workspaceTools } from '../workspace/workspace.js';
import { notifyTool } from '../notifications/tool.js';
import type { Services } from '../kernel/base/services.js';
import { steadyTools } from '../kernel/calls/steady-tools.js';

interface Surroundings {
  config: ReadyConfig;
  env: Env;
  warn: (message: string) => void;
}

function refuse(): never {
  throw new Error('nothing may be run or stored in a check');
}

/** Tools only keep their services for when they run, so these can be ones that refuse every use. */
const ABSENT = new Proxy(refuse, { get: refuse }) as never;

/** What a worker logs is about jobs: that they go on without a server, say, which a check does not. */
const SILENT = pino({ enabled: false });

/** Without `load_skill`, which is the release's. MCP servers are asked for their lists, and then let go. */
export async function offeredTools(surroundings: Surroundings, agent: ReadyAgent): Promise<ReadyTool[]> {
  const { config, env } = surroundings;
  const basics: Basics = { config, env, log: SILENT, db: ABSENT, changes: ABSENT, shutdown: AbortSignal.abort() };
  const known: Partial<Services> = {
    ...basics,
    environments: { tools: (each) => environmentTools(basics, each), of: refuse, close: refuse },
    outbox: { tools: ({ definition }) => (definition.notify ? [notifyTool(basics)] : []), close: refuse },
  };
  return [...steadyTools(known as Services, agent), ...(await mcpTools(surroundings, agent))];
}

function environmentTools(basics: Basics, { environment, info }: ReadyAgent): ReadyTool[] {
  if (!environment) return [];
  const tools =
    'adapter' in environment
      ? environment.adapter.tools
      : workspaceTools(basics, new LocalFolders(basics), environment.workspace, ABSENT);
  return Object.entries(tools).map(([name, tool]) => prepareTool(name, tool, `agents.${info.id}.workspace.${name}`));
}

async function mcpTools({ config, warn }: Surroundings, agent: ReadyAgent): Promise<ReadyTool[]> {
  const uses = config.mcp.get(agent.info.id) ?? [];
  if (uses.length === 0) return [];
  const [{ Server }, { buildTools }] = await Promise.all([import('../mcp/server.js'), import('../mcp/tools.js')]);
  const reached = await Promise.all(
    uses.map(async (use) => {
      const server = new Server(use.server, SILENT);
      return { use, answer: await server.reach().finally(() => server.close()) };
    }),
  );
  const offers = reached.map(({ use, answer }) => {
    if ('listing' in answer) return { ...use, listed: answer.listing.tools };
    const message = `${use.server.path} cannot be reached (${answer.problem}), and the checks need its list of tools.`;
    throw new LongwatchError('server_unreachable', `${message} Mend that and try again.`);
  });
  const { tools, warnings } = buildTools(agent, offers, refuse);
  for (const warning of warnings) warn(warningText(warning));
  return tools;
}
