// From a tool's JSON Schema to the fields of a form, and from what was typed back to values.
import { isRecord } from '../../core/kernel/base/json.js';

export interface FieldSpec {
  name: string;
  kind: 'number' | 'text' | 'lines' | 'choice' | 'json';
  /** The initial text. For a choice, it is the value as JSON. */
  initial: string;
  description?: string;
  choices?: unknown[];
  isWhole?: boolean;
  min?: number;
  max?: number;
}

/** A schema may transform its input, so the value's own type picks the field. With no value, the schema's type does. */
export function fieldOf(inputSchema: unknown, name: string, value: unknown): FieldSpec {
  const properties = isRecord(inputSchema) && isRecord(inputSchema.properties) ? inputSchema.properties : {};
  const found = Object.hasOwn(properties, name) ? properties[name] : undefined;
  const schema = isRecord(found) ? found : {};
  const described = { name, description: typeof schema.description === 'string' ? schema.description : undefined };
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
  if (type !== 'string') return { ...described, kind: 'json', initial: JSON.stringify(value, null, 2) ?? '' };
  const initial = typeof value === 'string' ? value : '';
  return { ...described, kind: initial.length > 60 || /[\r\n]/.test(initial) ? 'lines' : 'text', initial };
}

/** Sends only changed fields, because a browser's input may alter text, such as its line ends. */
export function editsOf(
  fields: FieldSpec[],
  typed: Map<string, string>,
): { args: Record<string, unknown> } | { problem: string } {
  const edits: [string, unknown][] = [];
  for (const { name, kind, initial } of fields) {
    const text = typed.get(name) ?? initial;
    if (text === initial) continue;
    if (kind === 'number' && !Number.isFinite(Number(text.trim() || Number.NaN)))
      return { problem: `${name} must be a number.` };
    try {
      edits.push([
        name,
        kind === 'text' || kind === 'lines' ? text : kind === 'number' ? Number(text) : JSON.parse(text),
      ]);
    } catch {
      return { problem: `${name} must be JSON, such as "text", [1, 2] or { "a": 1 }.` };
    }
  }
  return { args: Object.fromEntries(edits) };
}
