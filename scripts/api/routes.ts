import { z } from 'zod';
import { block, indent, sorted, union } from './layout.js';

export type Schema = z.core.JSONSchema.JSONSchema;
type Content = Record<string, { schema: Schema }>;

export interface Operation {
  summary: string;
  security?: unknown[];
  parameters: { name: string; in: string; schema: Schema }[];
  requestBody?: { required: boolean; content: Content };
  responses: Record<string, { content: Content }>;
}

export interface OpenApi {
  paths: Record<string, Record<string, Operation>>;
}

const SHAPE = new Set(['type', 'const', 'enum', 'anyOf', 'oneOf', 'items', 'properties', 'required']);
const UNSAID = new Set(['description', '$schema', 'additionalProperties']);

/** Returns a function that finds the name of a schema, if one of `named` has the same shape. Small shapes get no name. */
export function nameSchemas(named: Record<string, z.ZodType>): (schema: Schema) => string | undefined {
  const names = new Map<string, string>();
  for (const name of sorted(Object.keys(named))) {
    const schema = z.toJSONSchema(named[name] as z.ZodType, { io: 'input', unrepresentable: 'any' });
    const text = shapeOf(schema, plain);
    if (text.split('\n').length > 5 && !names.has(text)) names.set(text, name);
  }
  return (schema) => names.get(plain(schema));
}

/** The routes of an OpenAPI document. A shape that one of `named` has is written once, under that name. */
export function listRoutes({ paths }: OpenApi, named: Record<string, z.ZodType>): string[] {
  const nameOf = nameSchemas(named);
  const definitions = new Map<string, string>();
  function write(schema: Schema): string {
    const name = nameOf(schema);
    if (!name) return shapeOf(schema, write);
    if (!definitions.has(name)) definitions.set(name, `${name} = ${shapeOf(schema, write)}`);
    return name;
  }
  const bodies = (label: string, content: Content = {}) =>
    Object.entries(content).map(([type, { schema }]) =>
      [label, ...(type === 'application/json' ? [] : [type]), write(schema)].join(' '),
    );

  const routes = sorted(Object.keys(paths)).flatMap((path) =>
    Object.entries(paths[path] ?? {})
      .map(([method, { security, parameters, requestBody, responses }]) => {
        const { default: failure, ...successes } = responses;
        for (const text of bodies('Every error =', failure?.content)) definitions.set(text, text);
        const query = parameters.filter((parameter) => parameter.in !== 'path');
        const lines = [
          ...query.map((parameter) => `${parameter.in} ${parameter.name}: ${write(parameter.schema)}`).toSorted(),
          ...bodies(requestBody?.required ? 'body' : 'body?', requestBody?.content),
          ...Object.entries(successes).flatMap(([status, { content }]) => bodies(status, content)),
        ];
        return `${method.toUpperCase()} ${path}${security?.length === 0 ? ' (no token)' : ''}\n${indent(lines.join('\n'))}`;
      })
      .toSorted(),
  );
  return [...routes, ...sorted(definitions.values())];
}

const plain = (schema: Schema): string => shapeOf(schema, plain);

/** Whatever is not part of the shape, such as a limit or a default, follows it in brackets. */
function shapeOf(schema: Schema, write: (schema: Schema) => string): string {
  const isImplied = (key: string, value: unknown) =>
    (key === 'pattern' && schema.format) ||
    (key === 'propertyNames' && JSON.stringify(value) === '{"type":"string"}') ||
    (typeof value === 'number' && Math.abs(value) === Number.MAX_SAFE_INTEGER);
  const limits = Object.entries(schema)
    .filter(([key, value]) => !SHAPE.has(key) && !UNSAID.has(key) && !isImplied(key, value))
    .map(([key, value]) => `${key} ${JSON.stringify(value)}`);
  if (schema.additionalProperties === false) limits.push('no other fields');
  return bareShapeOf(schema, write) + (limits.length > 0 ? ` (${limits.toSorted().join(', ')})` : '');
}

function bareShapeOf(schema: Schema, write: (schema: Schema) => string): string {
  const { type, properties = {}, required = [], additionalProperties: others } = schema;
  const values = 'const' in schema ? [schema.const] : schema.enum;
  if (values) return union(values.map((value) => JSON.stringify(value)));
  const options = schema.anyOf ?? schema.oneOf;
  if (options) return union(options.map(write));
  if (type === 'array') return `Array<${write((schema.items ?? {}) as Schema)}>`;
  if (type !== 'object') return union([type ?? 'unknown'].flat());
  return block([
    ...Object.entries(properties).map(
      ([name, field]) => `${name}${required.includes(name) ? '' : '?'}: ${write(field as Schema)}`,
    ),
    ...(typeof others === 'object' ? [`[string]: ${write(others)}`] : []),
  ]);
}
