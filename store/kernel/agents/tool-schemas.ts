import { argsHash, type Signature } from '../../../core/kernel/calls/arguments.js';
import { digest } from '../../../core/kernel/base/ids.js';
import { isSameButForWording } from '../../../core/kernel/calls/schema-wording.js';
import type { Sql } from '../base/database.js';
import type { CallRow } from '../calls/calls.js';

/** Keeps the schemas, so that a hash made with one can still be checked after a deploy has reworded it. */
export async function saveToolSchemas(sql: Sql, tools: Signature[]): Promise<void> {
  const distinct = [...new Map(tools.map((tool) => [JSON.stringify([tool.name, tool.inputSchema]), tool])).values()];
  if (distinct.length === 0) return;
  const names = distinct.map(({ name }) => name);
  const hashes = distinct.map(({ inputSchema }) => digest(inputSchema));
  const schemas = distinct.map(({ inputSchema }) => JSON.stringify(inputSchema));
  // In one order, so that workers that start together cannot deadlock.
  await sql`
    insert into longwatch.tool_schemas (tool, hash, input_schema)
    select tool, hash, text::json from unnest(${names}::text[], ${hashes}::text[], ${schemas}::text[]) given (tool, hash, text)
    order by tool, hash on conflict do nothing`;
}

/** Whether `matches` holds for the tool as it is now, or as it was with other wording in its schema. */
export async function matchesAnyWording(
  sql: Sql,
  tool: Signature,
  matches: (tool: Signature) => boolean,
): Promise<boolean> {
  if (matches(tool)) return true;
  const earlier = await sql<Signature[]>`
    select tool as name, input_schema from longwatch.tool_schemas where tool = ${tool.name}`;
  return earlier.some((each) => matches(each) && isSameButForWording(each.inputSchema, tool.inputSchema));
}

/** Whether the call's hash matches its arguments and this tool. Changes to the schema's wording alone are allowed. */
export async function matchesCallHash(sql: Sql, { args, argsHash: hash }: CallRow, tool: Signature): Promise<boolean> {
  return args !== null && matchesAnyWording(sql, tool, (worded) => argsHash(worded, args) === hash);
}
