import { AjvJsonSchemaValidator } from '@modelcontextprotocol/sdk/validation/ajv';
import { z } from 'zod';
import { prepareTool, type ReadyTool } from '../../core/config-tools.js';
import type { ReadyAgent } from '../../core/config.js';
import type { Tool, ToolContext } from '../../core/definitions.js';
import { messageOf } from '../../core/errors.js';
import { isRecord, type JsonObject } from '../../core/json.js';
import { MCP_LIMITS, type ListedTool, type UsableTool } from '../../core/mcp-listings.js';
import { mcpToolName } from '../../core/mcp-names.js';
import { schemaToCheck, schemaToShow } from '../../core/mcp-schemas.js';
import type { ReadyMcpServer, ReadyMcpUse } from '../../core/mcp.js';
import { shorten } from '../../core/text.js';

export interface McpCall {
  server: ReadyMcpServer;
  tool: UsableTool;
  args: JsonObject;
  context: ToolContext;
  timeoutMs: number;
}

type Send = (call: McpCall) => Promise<string>;

export interface Offer extends ReadyMcpUse {
  listed: ListedTool[];
}

/** Applies the config to what an agent's servers listed. A tool that cannot be used is left out, with a warning. */
export function buildTools(agent: ReadyAgent, offers: Offer[], send: Send): { tools: ReadyTool[]; warnings: string[] } {
  const path = `agents.${agent.info.id}.mcp`;
  const tools = new Map<string, ReadyTool>();
  const warnings = offers.flatMap((offer) => findStrays(offer, path));
  let excess = 0;

  for (const { server, only, listed } of offers) {
    for (const tool of listed.filter(({ name }) => only?.includes(name) ?? true)) {
      const name = mcpToolName(server.name, tool.name);
      try {
        if ('problem' in tool) throw new Error(tool.problem);
        if (agent.tools.has(name) || agent.builtIn.includes(name) || tools.has(name))
          throw new Error(`the agent has another tool named ${name}`);
        if (tools.size < MCP_LIMITS.toolsPerJob) tools.set(name, buildTool(name, server, tool, send));
        else excess++;
      } catch (error) {
        const why = shorten(messageOf(error), 400);
        warnings.push(`mcp_tool_left_out: ${path} goes without ${JSON.stringify(tool.name)} of ${server.name}: ${why}`);
      }
    }
  }
  if (excess > 0) {
    const remedy = 'Pick those that it needs: mcp: { <server>: [<tool>, …] }.';
    warnings.push(
      `mcp_tool_left_out: ${path} has ${excess} tools over the limit of ${MCP_LIMITS.toolsPerJob}. ${remedy}`,
    );
  }
  return { tools: [...tools.values()], warnings };
}

function findStrays({ server, only = [], listed }: Offer, path: string): string[] {
  const names = listed.map(({ name }) => name);
  const remedy = `Choose from ${shorten(names.join(', '), 1000) || 'none'}.`;
  const strays = (where: string, wanted: string[]) =>
    wanted
      .filter((name) => !names.includes(name))
      .map((name) => `mcp_unknown_tool: ${where} names ${name}, which ${server.name} does not have. ${remedy}`);
  return [...strays(`${server.path}.tools`, [...server.tools.keys()]), ...strays(path, only)];
}

function buildTool(name: string, server: ReadyMcpServer, tool: UsableTool, send: Send): ReadyTool {
  const input = inputOf(tool.inputSchema);
  const inputSchema = schemaToShow(tool.inputSchema);
  const settings = server.tools.get(tool.name);
  const definition: Tool = {
    ...settings,
    description: tool.description,
    input,
    effect: settings?.effect ?? (server.trustHints ? tool.hint : 'write'),
    timeout: settings?.timeout ?? server.timeout,
    run: (args, context) => send({ server, tool, args: args as JsonObject, context, timeoutMs: ready.timeoutMs }),
  };
  // prepareTool checks `editable` against the fields of a zod object.
  const fields = Object.keys(isRecord(inputSchema.properties) ? inputSchema.properties : {});
  const outline = z.object(Object.fromEntries(fields.map((field) => [field, z.unknown()])));
  const ready = prepareTool(name, { ...definition, input: outline }, `${server.path}.tools.${tool.name}`);
  return { ...ready, definition, inputSchema };
}

/** Checks a value and leaves it as it is. Defaults are for the server to fill in. */
function inputOf(schema: JsonObject): z.ZodType {
  // A validator of its own, since one that is shared takes two schemas with one $id for the same.
  const validate = new AjvJsonSchemaValidator().getValidator(schemaToCheck(schema));
  return z.unknown().superRefine((value, context) => {
    const { valid, errorMessage } = validate(value);
    if (!valid) context.addIssue({ code: 'custom', message: errorMessage.replace(/(?<=^|, )data\b/g, 'args') });
  });
}
