// From a tool's JSON Schema to the fields of a form, and from what was typed back to values.
import { isRecord } from '../../core/kernel/base/json.js';
import { hasLines } from '../../core/kernel/base/text.js';

export interface FieldSpec {
  /** The argument's name, and then the keys that lead to this part of it. */
  path: string[];
  kind: 'number' | 'text' | 'lines' | 'choice' | 'json';
  /** The initial text. For a choice, it is the value as JSON. */
  initial: string;
  description?: string;
  choices?: unknown[];
  isWhole?: boolean;
  min?: number;
  max?: number;
  /** For an object or a list that holds a text of several lines, which JSON would show as escapes: a field for each part. */
  parts?: FieldSpec[];
}

/** What has been typed, by `keyOf` its field. A field with parts that is in here is being edited as JSON. */
export type Typed = Map<string, string>;

export const keyOf = ({ path }: FieldSpec) => JSON.stringify(path);
export const nameOf = ({ path }: FieldSpec) => path.join(' › ');

/** A schema may transform its input, so the value's own type picks the field. With no value, the schema's type does. */
export function fieldOf(parentSchema: unknown, name: string, value: unknown, within: string[] = []): FieldSpec {
  const parent = isRecord(parentSchema) ? parentSchema : {};
  const properties = isRecord(parent.properties) ? parent.properties : {};
  const found = Object.hasOwn(properties, name) ? properties[name] : parent.items;
  const path = [...within, name];
  const schema = isRecord(found) ? found : {};
  const described = { path, description: typeof schema.description === 'string' ? schema.description : undefined };
  const json = JSON.stringify(value) ?? '';
  const type = value === undefined ? schema.type : typeof value;

  const choices: unknown[] | undefined = Array.isArray(schema.enum)
    ? schema.enum
    : type === 'boolean'
      ? [true, false]
      : undefined;
  if (choices && (value === undefined || choices.includes(value)))
    return { ...described, kind: 'choice', initial: json, choices };
  if (type === 'number' || type === 'integer') {
    const [min, max] = [schema.minimum, schema.maximum].map((bound) => (typeof bound === 'number' ? bound : undefined));
    const isWhole = schema.type === 'integer';
    // A transformed value may break its input's rules, and the browser would then submit none of the form.
    const fits =
      typeof value !== 'number' ||
      (value >= (min ?? value) && value <= (max ?? value) && (!isWhole || Number.isInteger(value)));
    return { ...described, kind: 'number', initial: json, ...(fits && { isWhole, min, max }) };
  }
  if (type !== 'string') {
    const parts = hasLines(value) ? entriesOf(value).map(([key, part]) => fieldOf(schema, key, part, path)) : undefined;
    return { ...described, kind: 'json', initial: JSON.stringify(value, null, 2) ?? '', parts };
  }
  const initial = typeof value === 'string' ? value : '';
  return { ...described, kind: initial.length > 60 || /[\r\n]/.test(initial) ? 'lines' : 'text', initial };
}

/** A list's items are numbered from 1. */
function entriesOf(value: unknown): [string, unknown][] {
  return Array.isArray(value) ? value.map((item, at) => [String(at + 1), item]) : Object.entries(value as object);
}

type Problem = { problem: string };

export function isChanged(field: FieldSpec, typed: Typed): boolean {
  const text = typed.get(keyOf(field));
  return text === undefined ? !!field.parts?.some((part) => isChanged(part, typed)) : text !== field.initial;
}

/** The value that a field now holds. */
export function valueOf(field: FieldSpec, typed: Typed): { value: unknown } | Problem {
  const { kind, initial, parts } = field;
  if (parts && !typed.has(keyOf(field))) {
    const read = valuesOf(parts, typed);
    if ('problem' in read) return read;
    return { value: initial.startsWith('[') ? Object.values(read.args) : read.args };
  }
  const text = typed.get(keyOf(field)) ?? initial;
  if (kind === 'text' || kind === 'lines') return { value: text };
  if (kind === 'number') {
    const value = Number(text.trim() || Number.NaN);
    return Number.isFinite(value) ? { value } : { problem: `${nameOf(field)} must be a number.` };
  }
  try {
    return { value: JSON.parse(text) };
  } catch {
    return { problem: `${nameOf(field)} must be JSON, such as "text", [1, 2] or { "a": 1 }.` };
  }
}

function valuesOf(fields: FieldSpec[], typed: Typed): { args: Record<string, unknown> } | Problem {
  const values: [string, unknown][] = [];
  for (const field of fields) {
    const read = valueOf(field, typed);
    if ('problem' in read) return read;
    values.push([field.path.at(-1) ?? '', read.value]);
  }
  return { args: Object.fromEntries(values) };
}

/** Sends only changed fields, because a browser's input may alter text, such as its line ends. */
export function editsOf(fields: FieldSpec[], typed: Typed) {
  return valuesOf(
    fields.filter((field) => isChanged(field, typed)),
    typed,
  );
}
