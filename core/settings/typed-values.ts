// Between a setting's value and the text that a person types for it, in a form or on the command line.
import { tryOr } from '../kernel/base/errors.js';
import { isRecord } from '../kernel/base/json.js';

type Schema = Record<string, unknown>;

/** The schema without the choice of null, which nobody can set because it means a reset. */
export function withoutNull(schema: Schema): Schema {
  if (Array.isArray(schema.type)) {
    const types = schema.type.filter((type) => type !== 'null');
    return types.length === 1 ? { ...schema, type: types[0] } : schema;
  }
  const choices = Array.isArray(schema.anyOf) ? schema.anyOf.filter(isRecord) : [];
  const [only, ...others] = choices.filter(({ type }) => type !== 'null');
  return only && others.length === 0 ? only : schema;
}

/** Text for a text setting, and otherwise JSON. What is not JSON stays text, for the setting's check to refuse or accept. */
export function valueFromText(schema: Schema, text: string): unknown {
  return withoutNull(schema).type === 'string' ? text : tryOr((): unknown => JSON.parse(text), text);
}

/** A value in one line, for people to read. */
export function describeValue(value: unknown): string {
  if (value === null || value === undefined) return 'not set';
  return typeof value === 'string' && value.trim() === value && value !== '' ? value : JSON.stringify(value);
}
