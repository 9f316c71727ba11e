// MCP servers write their schemas in JSON Schema drafts 3 to 2020-12, in OpenAPI's dialect, or by hand.
import type { Json, JsonObject } from '../kernel/base/json.js';
import { toJavaScriptPattern } from './patterns.js';
import { findReferenced } from './references.js';
import { isObject, listOf, mapInner, propertiesOf, without, withRemark } from '../kernel/base/json-schema.js';
import { shorten } from '../kernel/base/text.js';

export interface StandardSchema {
  /** Each `$ref` in it is `#`, or names an entry of its own `$defs`. */
  schema: JsonObject;
  /** The rules that could not be translated, in words. They are left for the server to check. */
  unchecked: string[];
}

/** Notes that a keyword with this value was dropped. */
type Drop = (keyword: string, value: Json) => void;

/** Rewrites a server's schema as JSON Schema that compiles. What is standard already stays as it is. */
export function toStandardSchema(root: JsonObject): StandardSchema {
  const unchecked = new Set<string>();
  const drop: Drop = (keyword, value) => unchecked.add(`${keyword} ${shorten(JSON.stringify(value), 80)}`);
  /** By the server's `$ref`. Translating moves things, so every target gets a place in `$defs`. */
  const targets = new Map<string, { name: string; target: Json }>();

  function withLocalReference(schema: JsonObject): JsonObject {
    const { $ref } = schema;
    if (typeof $ref !== 'string' || $ref === '#') return schema;
    const target = targets.get($ref)?.target ?? findReferenced(root, $ref);
    if (!isSchema(target)) {
      drop('$ref', $ref);
      return without(schema, '$ref');
    }
    const name = targets.get($ref)?.name ?? `d${targets.size}`;
    targets.set($ref, { name, target });
    return { ...schema, $ref: `#/$defs/${name}` };
  }

  function translate(given: JsonObject): JsonObject {
    const steps = [
      withRequiredList,
      withExclusiveBounds,
      withValidValues,
      withPropertySchemas,
      withStandardTypes,
      withPatterns,
    ];
    const own = steps.reduce((schema, step) => step(schema, drop), without(given, '$defs', 'definitions', '$id', 'id'));
    return withoutBareNullable(withLocalReference(mapInner(own, translate)));
  }

  const schema = translate(without(root, ...(root.type === undefined ? ['nullable'] : [])));
  const $defs: JsonObject = {};
  // Translating a target may add more, which this loop then reaches too.
  for (const { name, target } of targets.values()) $defs[name] = isObject(target) ? translate(target) : target;
  return { schema: targets.size > 0 ? { ...schema, $defs } : schema, unchecked: [...unchecked] };
}

const isSchema = (value: Json | undefined): value is JsonObject | boolean =>
  isObject(value) || typeof value === 'boolean';

/** Draft 3 puts `required: true` on the property itself. */
function withRequiredList(schema: JsonObject): JsonObject {
  const marked = Object.entries(propertiesOf(schema)).filter(([, each]) => isObject(each) && each.required === true);
  if (marked.length > 0) return { ...schema, required: [...listOf(schema.required), ...marked.map(([name]) => name)] };
  return typeof schema.required === 'boolean' ? without(schema, 'required') : schema;
}

const EXCLUSIVE_BOUNDS = { exclusiveMinimum: 'minimum', exclusiveMaximum: 'maximum' };

/** Draft 4 and OpenAPI 3.0 write `minimum: 0, exclusiveMinimum: true` for `exclusiveMinimum: 0`. */
function withExclusiveBounds(given: JsonObject): JsonObject {
  let schema = given;
  for (const [flag, bound] of Object.entries(EXCLUSIVE_BOUNDS)) {
    const limit = schema[bound];
    if (schema[flag] === true && limit !== undefined) schema = { ...without(schema, bound), [flag]: limit };
    else if (typeof schema[flag] === 'boolean') schema = without(schema, flag);
  }
  return schema;
}

const NUMERIC = /^((min|max)(imum|Length|Items|Properties)|exclusive(Min|Max)imum|multipleOf)$/;

/** For each keyword that a validator reads, the values that it can read. */
const VALID_VALUES: [RegExp, (value: Json) => boolean][] = [
  [NUMERIC, (value) => typeof value === 'number'],
  [/^(pattern|format|\$ref)$/, (value) => typeof value === 'string'],
  [/^uniqueItems$/, (value) => typeof value === 'boolean'],
  [/^(required|allOf)$/, Array.isArray],
  [/^(enum|anyOf|oneOf)$/, (value) => listOf(value).length > 0],
  [/^(properties|patternProperties|dependencies)$/, isObject],
  [/^(additionalProperties|propertyNames|contains|not|if|then|else)$/, isSchema],
  [/^items$/, (value) => isSchema(value) || Array.isArray(value)],
];

/** Serializers write `null` or `[]` for a field that is not set, and people put numbers in quotes. */
function withValidValues(schema: JsonObject, drop: Drop): JsonObject {
  const entries = Object.entries(schema).flatMap(([keyword, value]): [string, Json][] => {
    if (VALID_VALUES.every(([keywords, isValid]) => !keywords.test(keyword) || isValid(value)))
      return [[keyword, value]];
    if (NUMERIC.test(keyword) && typeof value === 'string' && /^-?\d+(\.\d+)?$/.test(value))
      return [[keyword, Number(value)]];
    if (!['null', '[]'].includes(JSON.stringify(value))) drop(keyword, value);
    return [];
  });
  return Object.fromEntries(entries);
}

/** A property whose schema is `null`, or is no schema at all, takes any value. */
function withPropertySchemas(schema: JsonObject, drop: Drop): JsonObject {
  if (!isObject(schema.properties)) return schema;
  const entries = Object.entries(schema.properties).map(([name, inner]): [string, Json] => {
    if (isSchema(inner)) return [name, inner];
    if (!['null', '[]'].includes(JSON.stringify(inner))) drop(`properties.${name}`, inner);
    return [name, {}];
  });
  return { ...schema, properties: Object.fromEntries(entries) };
}

const TYPE_NAMES = {
  string: ['str'],
  integer: ['int', 'long'],
  number: ['float', 'double'],
  boolean: ['bool'],
  array: ['list'],
  object: ['dict', 'map'],
  null: ['none'],
};

function standardType(type: Json): string | undefined {
  const name = type === null ? 'null' : typeof type === 'string' ? type.toLowerCase() : '';
  return Object.entries(TYPE_NAMES).find(([standard, others]) => [standard, ...others].includes(name))?.[0];
}

function withStandardTypes(schema: JsonObject, drop: Drop): JsonObject {
  const { type } = schema;
  if (type === undefined) return schema;
  const types = (Array.isArray(type) ? type : [type]).map(standardType);
  const known = types.filter((each) => each !== undefined);
  if (type !== null && known[0] && known.length === types.length)
    return { ...schema, type: Array.isArray(type) ? known : known[0] };
  if (!['null', '[]', '""', '"any"'].includes(JSON.stringify(type))) drop('type', type);
  return without(schema, 'type');
}

function withPatterns(given: JsonObject, drop: Drop): JsonObject {
  function translate(pattern: string): string | undefined {
    const translated = toJavaScriptPattern(pattern);
    if (translated === undefined) drop('pattern', pattern);
    return translated;
  }

  let schema = given;
  if (typeof given.pattern === 'string') {
    const pattern = translate(given.pattern);
    const remark = `Must match the pattern ${given.pattern}`;
    schema = pattern === undefined ? withRemark(without(schema, 'pattern'), remark) : { ...schema, pattern };
  }
  if (!isObject(given.patternProperties)) return schema;

  const all = Object.entries(given.patternProperties);
  const kept = all.flatMap(([key, inner]): [string, Json][] => {
    const pattern = translate(key);
    return pattern === undefined ? [] : [[pattern, inner]];
  });
  // The keys that a dropped pattern allowed would otherwise count as additional.
  const rest = kept.length < all.length ? without(schema, 'additionalProperties') : schema;
  return { ...rest, patternProperties: Object.fromEntries(kept) };
}

/** OpenAPI's `nullable`. The validator takes it only beside a `type` that it does not contradict. */
function withoutBareNullable(schema: JsonObject): JsonObject {
  const { nullable, type, description } = schema;
  if (nullable === undefined) return schema;
  if (type !== undefined && (nullable === true || (nullable === false && ![type].flat().includes('null'))))
    return schema;

  const rest = without(schema, 'nullable');
  const mayRefuseNull = ['$ref', 'allOf', 'anyOf', 'oneOf', 'enum', 'const'].some((keyword) => keyword in rest);
  if (nullable !== true || !mayRefuseNull) return rest;
  return { ...(description !== undefined && { description }), anyOf: [without(rest, 'description'), { type: 'null' }] };
}
