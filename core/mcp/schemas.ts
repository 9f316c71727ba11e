import { isObject, listOf, mapInner, propertiesOf, without, withRemark } from '../kernel/base/json-schema.js';
import type { Json, JsonObject } from '../kernel/base/json.js';
import { findSizeProblem, MCP_LIMITS } from './listings.js';
import { findReferenced } from './references.js';

const CHECKED_FORMATS = new Set<Json | undefined>(
  'date time date-time duration uri uri-reference email hostname ipv4 ipv6 uuid'.split(' '),
);

/**
 * Converts a standard schema for the SDK's validator, which reads draft 7. `isPartial` means that some rules were
 * dropped. Keywords such as `oneOf` and `not` could then reject valid arguments, so they are loosened too.
 */
export function schemaToCheck(schema: JsonObject, isPartial: boolean): JsonObject {
  // With $async the validator accepts anything and rejects a promise later. It logs unknown formats to the console.
  const dropped = ['$async', '$anchor', ...(CHECKED_FORMATS.has(schema.format) ? [] : ['format'])];
  // In floating point, 19.99 is no multiple of 0.01.
  if (!Number.isInteger(schema.multipleOf)) dropped.push('multipleOf');
  if (isPartial) dropped.push('oneOf', 'not', 'if', 'then', 'else');
  const inner = mapInner(schema, (each) => schemaToCheck(each, isPartial));
  const rest = without(isPartial && inner.oneOf ? { anyOf: inner.oneOf, ...inner } : inner, ...dropped);
  if (!Array.isArray(rest.prefixItems)) return rest;
  return { ...rest, items: rest.prefixItems, additionalItems: rest.items ?? true };
}

/**
 * Converts a standard schema for the model. It removes what would make a provider reject the whole request, along with
 * every other tool. Most schemas are unchanged. Throws if the result is too large.
 */
export function schemaToShow(root: JsonObject): JsonObject {
  let count = 0;
  const show = (schema: JsonObject, open: string[]): JsonObject => {
    // References that each use the next one twice double the schema at every step.
    if (++count > MCP_LIMITS.schemaParts) throw new Error(`its schema has over ${MCP_LIMITS.schemaParts} parts`);
    const rest = without(schema, '$ref', '$defs');
    const { $ref } = schema;
    if (typeof $ref !== 'string')
      return withKnownRequired(withPlainEnum(withItems(mapInner(rest, (inner) => show(inner, open)))));
    const found = findReferenced(root, $ref);
    const target = isObject(found) ? found : {};
    if (!open.includes($ref)) return show({ ...target, ...rest }, [...open, $ref]);
    return show(target.type === undefined ? rest : { type: target.type, ...rest }, open);
  };
  const shown = asOneObject(show(root, ['#']));
  const problem = findSizeProblem(shown);
  if (problem) throw new Error(problem);
  return shown;
}

/** A list needs one schema for all its items. */
function withItems(schema: JsonObject): JsonObject {
  const tuple = [...listOf(schema.prefixItems), ...listOf(schema.items)];
  if (tuple.length > 0) {
    const anyOf = isObject(schema.items) ? [...tuple, schema.items] : tuple;
    return { ...without(schema, 'prefixItems', 'additionalItems'), items: { anyOf } };
  }
  return [schema.type].flat().includes('array') && !isObject(schema.items) ? { ...schema, items: {} } : schema;
}

/** Google accepts only an enum whose values all have the schema's simple type. Others move into the description. */
function withPlainEnum(schema: JsonObject): JsonObject {
  if (schema.enum === undefined && schema.const === undefined) return schema;
  const values = schema.enum === undefined ? [schema.const] : listOf(schema.enum);
  const types = [schema.type ?? ['string', 'number', 'boolean']].flat();
  const mayBeNull = schema.type === undefined || types.includes('null');
  const rest = values.filter((value) => value !== null || !mayBeNull);
  const isPlain = ['string', 'number', 'integer', 'boolean'].some(
    (type) =>
      types.includes(type) &&
      rest.every((value) => (type === 'integer' ? Number.isInteger(value) : typeof value === type)),
  );
  if (isPlain && rest.length > 0) return schema;
  return withRemark(without(schema, 'enum', 'const'), `One of ${JSON.stringify(values)}.`);
}

function withKnownRequired(schema: JsonObject): JsonObject {
  if (!Array.isArray(schema.required)) return schema;
  const known = Object.keys(propertiesOf(schema));
  return { ...schema, required: [...new Set(schema.required)].filter((key) => known.some((each) => each === key)) };
}

/** Anthropic and OpenAI want a plain object at the top, so the arguments of every alternative are offered together. */
function asOneObject(schema: JsonObject): JsonObject {
  const branches = (key: string) => listOf(schema[key]).filter(isObject).map(asOneObject);
  const always = [...branches('allOf'), schema];
  const all = [...branches('anyOf'), ...branches('oneOf'), ...always];

  const forms = new Map<string, Map<string, Json>>();
  for (const [key, form] of all.flatMap((branch) => Object.entries(propertiesOf(branch))))
    forms.set(key, (forms.get(key) ?? new Map<string, Json>()).set(JSON.stringify(form), form));
  const properties = [...forms].map(([key, each]): [string, Json] => {
    const anyOf = [...each.values()];
    return [key, anyOf.length > 1 ? { anyOf } : (anyOf[0] ?? {})];
  });
  const required = [...new Set(always.flatMap((branch) => listOf(branch.required)))];
  return {
    ...without(schema, 'allOf', 'anyOf', 'oneOf', 'not', 'enum', 'const'),
    type: 'object',
    properties: Object.fromEntries(properties),
    ...(required.length > 0 && { required }),
  };
}
