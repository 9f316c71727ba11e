// Converts a tool's JSON Schema to a form that the provider accepts. Unsupported constraints go into descriptions. Arguments
// are always validated against the tool's original schema, and approvals are bound to that schema too.
import {
  isObject,
  listOf,
  mapInner,
  propertiesOf,
  without,
  withRemark,
} from '../../../core/kernel/base/json-schema.js';
import type { Json, JsonObject } from '../../../core/kernel/base/json.js';
import type { Dialect } from './dialects.js';

/** Unicode escapes, lookaround, named groups and `[^]`: OpenAI compiles a pattern, and not as JavaScript does. */
const JAVASCRIPT_ONLY = /\\[pPu]\{|\(\?[=!<]|\[\^\]/;

const converted = { standard: new WeakMap<JsonObject, JsonObject>(), gemini: new WeakMap<JsonObject, JsonObject>() };

export function schemaFor({ schemas }: Pick<Dialect, 'schemas'>, schema: JsonObject): JsonObject {
  const known = converted[schemas].get(schema);
  if (known) return known;
  const standard = toDraft2020(schema);
  const result = schemas === 'gemini' ? forGemini(standard) : standard;
  converted[schemas].set(schema, result);
  return result;
}

function toDraft2020(root: JsonObject): JsonObject {
  const definitions = isObject(root.definitions) ? root.definitions : {};
  const names = new Map<string, string>();
  const $defs: JsonObject = {};

  /** zod refers to the root, or to one of its `definitions` by a name that may be no valid URI fragment. */
  function define(reference: string): string {
    const name = names.get(reference) ?? `def${names.size + 1}`;
    if (!names.has(reference)) {
      names.set(reference, name);
      const key = reference.replace('#/definitions/', '').replaceAll('~1', '/').replaceAll('~0', '~');
      const target = reference === '#' ? root : definitions[key];
      $defs[name] = isObject(target) ? convert(target) : {};
    }
    return `#/$defs/${name}`;
  }

  function convert(schema: JsonObject): JsonObject {
    const inner = mapInner(without(schema, '$schema', '$id', 'id', 'definitions'), convert);
    const result = withPortableKeys(withPortablePattern(withPrefixItems(inner)));
    return typeof schema.$ref === 'string' ? { ...result, $ref: define(schema.$ref) } : result;
  }

  const result = convert(root);
  // OpenAI refuses a tool whose schema has no `properties`.
  return { ...result, properties: propertiesOf(result), ...(names.size > 0 && { $defs }) };
}

/** Draft 7 writes a tuple as a list of `items`. OpenAI and Gemini want one schema as `items`, also beside `prefixItems`. */
function withPrefixItems(schema: JsonObject): JsonObject {
  if (!Array.isArray(schema.items)) return schema;
  const { items: members, additionalItems: rest } = schema;
  return {
    ...without(schema, 'additionalItems'),
    ...(members.length > 0 && { prefixItems: members }),
    items: isObject(rest) ? rest : anyOf(members),
    ...(rest === false && { maxItems: members.length }),
  };
}

function withPortablePattern(schema: JsonObject): JsonObject {
  if (typeof schema.pattern !== 'string' || !JAVASCRIPT_ONLY.test(schema.pattern)) return schema;
  const rest = without(schema, 'pattern');
  return schema.format ? rest : withRemark(rest, `Must match /${schema.pattern}/.`);
}

function withPortableKeys(schema: JsonObject): JsonObject {
  const { patternProperties: byPattern } = schema;
  if (!isObject(byPattern) || !Object.keys(byPattern).some((pattern) => JAVASCRIPT_ONLY.test(pattern))) return schema;
  const remark = `Its values, by the pattern of their keys: ${JSON.stringify(byPattern)}.`;
  return withRemark(without(schema, 'patternProperties', 'additionalProperties'), remark);
}

function anyOf(schemas: Json[]): JsonObject {
  const distinct = [...new Map(schemas.map((schema) => [JSON.stringify(schema), schema])).values()].filter(isObject);
  return distinct.length > 1 ? { anyOf: distinct } : (distinct[0] ?? {});
}

const PLAIN_VALUES = ['string', 'number', 'boolean', 'object'].map((type) => ({ type }));
const ANY_VALUE = [...PLAIN_VALUES, { type: 'array', items: { anyOf: PLAIN_VALUES } }];
const ANNOTATIONS = ['description', 'title', 'default'];

/** Gemini takes a subset: every schema has one type or is an `anyOf`, and an enum has only strings that are not empty. */
function forGemini(schema: JsonObject): JsonObject {
  const result = withOneType(withStringEnum(withoutTuple(mapInner(withoutCombinators(schema), forGemini))));
  if (typeof result.format !== 'string' || result.format === 'date-time') return result;
  return withRemark(without(result, 'format'), `Format: ${result.format}.`);
}

function withoutCombinators(schema: JsonObject): JsonObject {
  const rest = without(schema, 'allOf', 'oneOf', 'not', 'propertyNames');
  if (schema.oneOf) rest.anyOf = schema.oneOf;
  return listOf(schema.allOf)
    .filter(isObject)
    .map(withoutCombinators)
    .reduce((merged, part) => {
      const properties = { ...propertiesOf(part), ...propertiesOf(merged) };
      const required = [...new Set([...listOf(merged.required), ...listOf(part.required)])];
      return { ...part, ...merged, ...(part.properties && { properties, required }) };
    }, rest);
}

function withoutTuple(schema: JsonObject): JsonObject {
  const members = listOf(schema.prefixItems);
  if (members.length === 0) return schema;
  const isClosed = schema.maxItems === members.length;
  const items = anyOf(isClosed ? members : [...members, schema.items ?? {}]);
  const order = `${isClosed ? 'Its' : 'Its first'} items, in order: ${JSON.stringify(members)}.`;
  return withRemark({ ...without(schema, 'prefixItems'), items }, order);
}

function withStringEnum(schema: JsonObject): JsonObject {
  const values = schema.const === undefined ? listOf(schema.enum) : [schema.const];
  if (values.length === 0) return without(schema, 'enum');
  const rest = without(schema, 'enum', 'const');
  if (values.every((value) => typeof value === 'string' && value !== ''))
    return { ...rest, type: 'string', enum: values };
  const type = schema.type ?? [...new Set(values.map((value) => (value === null ? 'null' : typeof value)))];
  return withRemark({ ...rest, type }, `One of ${JSON.stringify(values)}.`);
}

function withOneType(schema: JsonObject): JsonObject {
  if (schema.type === undefined) return schema.anyOf || schema.$ref ? schema : { ...schema, anyOf: ANY_VALUE };
  if (!Array.isArray(schema.type)) return schema;
  const constraints = without(schema, ...ANNOTATIONS);
  const branches = schema.type.map((type) => {
    if (type === 'null') return { type };
    const unused = [...(type === 'array' ? [] : ['items']), ...(type === 'object' ? [] : ['properties', 'required'])];
    return { ...without(constraints, ...unused), type };
  });
  return { ...without(schema, ...Object.keys(constraints)), ...anyOf(branches) };
}

/** Whether the schema has an object with keys of the model's choosing, which Gemini's `parameters` cannot describe. */
export function hasFreeFormObject(schema: JsonObject, isRoot = true): boolean {
  const hasNoKeys = schema.type === 'object' && Object.keys(propertiesOf(schema)).length === 0;
  let found = hasNoKeys && (!isRoot || isObject(schema.additionalProperties));
  // A loose object's extra keys do not count, because the model needs only the named ones.
  mapInner(without(schema, 'additionalProperties'), (inner) => {
    found ||= hasFreeFormObject(inner, false);
    return inner;
  });
  return found;
}
