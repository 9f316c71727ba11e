// Longwatch's tools and results, in the shapes that MCP gives them.
import { propertiesOf } from '../kernel/base/json-schema.js';
import type { JsonObject } from '../kernel/base/json.js';
import type { Effect } from '../kernel/calls/effects.js';
import type { CallResult } from '../kernel/calls/results.js';

export interface ServedTool {
  name: string;
  description: string;
  /** A JSON Schema for an object. */
  inputSchema: Record<string, unknown>;
  effect: Effect;
}

// These two are type aliases, because the SDK's types have index signatures, which an interface does not satisfy.
export type McpTool = {
  name: string;
  description: string;
  inputSchema: { type: 'object' };
  annotations: { readOnlyHint: boolean };
};

export type McpResult = {
  content: { type: 'text'; text: string }[];
  structuredContent?: Record<string, unknown>;
  isError: boolean;
};

/** There is no `idempotentHint`: an `idempotent` tool is safe to repeat only under the same call's idempotency key. */
export function toMcpTool({ name, description, inputSchema, effect }: ServedTool): McpTool {
  return {
    name,
    description,
    inputSchema: { ...withoutBooleanProperties(inputSchema as JsonObject), type: 'object' },
    annotations: { readOnlyHint: effect === 'read' },
  };
}

/** JSON Schema allows `true` or `false` as an argument's schema, but version 1 of the SDK then rejects the whole list of tools. */
function withoutBooleanProperties(schema: JsonObject): JsonObject {
  const properties = { ...propertiesOf(schema) };
  for (const [name, each] of Object.entries(properties))
    if (typeof each === 'boolean') properties[name] = each ? {} : { not: {} };
  return { ...schema, properties };
}

/** A refusal is a result with `isError`, and not a protocol error, so that the client's model reads why. */
export function toMcpResult({ status, text }: Pick<CallResult, 'status' | 'text'>): McpResult {
  return { content: [{ type: 'text', text }], isError: status !== 'ok' };
}
