// Walking a JSON Schema.
import { isRecord, type Json, type JsonObject } from './json.js';

const HOLDS_SCHEMAS =
  /^(items|prefixItems|(additional|unevaluated)(Items|Properties)|contains|propertyNames|allOf|anyOf|oneOf|not|if|then|else)$/;
const HOLDS_SCHEMAS_BY_NAME = /^(properties|patternProperties|dependentSchemas|dependencies|\$defs|definitions)$/;

export const isObject = (value: Json | undefined): value is JsonObject => isRecord(value);
export const listOf = (value: Json | undefined): Json[] => (Array.isArray(value) ? value : []);
export const propertiesOf = (schema: Json): JsonObject =>
  isObject(schema) && isObject(schema.properties) ? schema.properties : {};

export function without(schema: JsonObject, ...keys: string[]): JsonObject {
  return Object.fromEntries(Object.entries(schema).filter(([key]) => !keys.includes(key)));
}

/** A copy in which each schema directly inside this one is changed. Data, such as a `default`, is left alone. */
export function mapInner(schema: JsonObject, change: (inner: JsonObject) => JsonObject): JsonObject {
  const each = (value: Json): Json =>
    Array.isArray(value) ? value.map(each) : isObject(value) ? change(value) : value;
  const entries = Object.entries(schema).map(([key, value]): [string, Json] => {
    if (HOLDS_SCHEMAS_BY_NAME.test(key) && isObject(value))
      return [key, Object.fromEntries(Object.entries(value).map(([name, inner]) => [name, each(inner)]))];
    return [key, HOLDS_SCHEMAS.test(key) ? each(value) : value];
  });
  return Object.fromEntries(entries);
}

/** Adds a sentence to the schema's description. */
export function withRemark(schema: JsonObject, remark: string): JsonObject {
  const description = typeof schema.description === 'string' ? `${schema.description} ${remark}` : remark;
  return { ...schema, description };
}
