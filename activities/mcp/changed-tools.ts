import { notRunAgain } from '../../core/kernel/calls/call-state.js';
import { notRun } from '../../core/kernel/calls/results.js';
import { findChange } from '../../core/mcp/listings.js';
import { mcpToolName } from '../../core/mcp/names.js';
import { findLastListing, getListedTools, listPins, setNextListing } from '../../store/mcp/listings.js';
import type { BaseServices } from '../kernel/base/base-services.js';
import type { ApprovalObjection, GuardedCall } from '../kernel/base/services.js';

/** Objects if any worker has seen the server change or remove the tool since the job pinned it. It queries only the store. */
export async function objectIfToolChanged(
  { config }: BaseServices,
  { sql, job, agent, call, tool: { name: tool } }: GuardedCall,
): Promise<ApprovalObjection | undefined> {
  const uses = config.mcp.get(job.agent);
  if (!uses || agent.tools.has(tool) || agent.builtIn.includes(tool)) return undefined;
  const pins = await listPins(sql, job.id);
  for (const { name: server } of uses.map((use) => use.server)) {
    const [pin, listing] = [pins.get(server)?.listing, await findLastListing(sql, config.name, server)];
    if (!pin || !listing || pin === listing) continue;
    const pinned = (await getListedTools(sql, pin)).find(({ name }) => mcpToolName(server, name) === tool);
    if (!pinned || 'problem' in pinned) continue;
    const change = findChange(pinned, { hash: listing, tools: await getListedTools(sql, listing) });
    if (!change) continue;
    const advice = change === 'changed' ? ' Read its new definition, and call it again if it is still needed.' : '';
    return {
      result: notRunAgain(call, notRun('skipped', `the MCP server ${server} has ${change} this tool.${advice}`)),
      onWithdrawn: (withdrawing) => setNextListing(withdrawing, job.id, server, listing),
    };
  }
  return undefined;
}
