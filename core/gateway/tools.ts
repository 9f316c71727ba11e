import { z } from 'zod';
import type { ReadyAgent } from '../kernel/agents/config.js';
import { foreignId } from '../kernel/base/ids.js';
import { noteToolNames } from '../notes/notes.js';
import { NOTIFY } from '../notifications/settings.js';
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

/**
 * The built-in tools that only the agent's own model or harness may call, such as those that change its instructions.
 * A new built-in tool is one of them until it is named here.
 */
export function internalToolsOf({ builtIn, definition, environment }: ReadyAgent): string[] {
  const served: string[] = [...(environment?.toolNames ?? []), ...noteToolNames(definition), NOTIFY];
  return builtIn.filter((name) => !served.includes(name));
}
