import { z } from 'zod';
import type { AgentInfo } from '../kernel/agents/info.js';
import { foreignId } from '../kernel/base/ids.js';
import type { ServedTool } from './mcp-shapes.js';

export const waitInput = z.strictObject({
  callId: foreignId.describe('The callId of an earlier result'),
  acknowledge: z
    .boolean()
    .optional()
    .describe('Set it only if you already have the result, and mean to make the same call a second time'),
});

export const WAIT_TOOL: ServedTool = {
  name: 'longwatch_wait',
  description:
    'Wait for a call that is pending, such as one that a person must approve. Gives its result, or says that it is still pending.',
  inputSchema: z.toJSONSchema(waitInput),
  effect: 'read',
};

/** A harness runs its own tools itself, so no other client can call them. */
export function isServed(agent: AgentInfo, tool: string): boolean {
  return !(agent.harness && tool.startsWith('harness_'));
}
