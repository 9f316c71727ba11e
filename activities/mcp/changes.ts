import type { ReadyAgent } from '../../core/kernel/agents/config.js';
import { findChange } from '../../core/mcp/listings.js';
import { mcpToolName } from '../../core/mcp/names.js';
import type { Sql } from '../../store/kernel/base/database.js';
import type { JobRow } from '../../store/kernel/jobs/jobs.js';
import { findLastListing, getListedTools, listPins } from '../../store/mcp/listings.js';
import type { Basics } from '../kernel/base/basics.js';

export interface McpChange {
  server: string;
  /** The hash of the listing that has the change. */
  listing: string;
  change: 'changed' | 'removed';
}

/** What a server has done to one of a job's tools, as far as any worker has seen. It asks only the store. */
export async function findMcpChange(
  { config }: Basics,
  sql: Sql,
  job: JobRow,
  { agent, tool }: { agent: ReadyAgent; tool: string },
): Promise<McpChange | undefined> {
  const uses = config.mcp.get(job.agent);
  if (!uses || agent.tools.has(tool) || agent.builtIn.includes(tool)) return undefined;
  const pins = await listPins(sql, job.id);
  for (const { name: server } of uses.map((use) => use.server)) {
    const [pin, listing] = [pins.get(server)?.listing, await findLastListing(sql, config.name, server)];
    if (!pin || !listing || pin === listing) continue;
    const pinned = (await getListedTools(sql, pin)).find(({ name }) => mcpToolName(server, name) === tool);
    if (!pinned || 'problem' in pinned) continue;
    const change = findChange(pinned, { hash: listing, tools: await getListedTools(sql, listing) });
    if (change) return { server, listing, change };
  }
  return undefined;
}
