// From a setting's JSON Schema to the input that edits it, and from what was typed back to a value.
import { isRecord } from '../../core/kernel/base/json.js';
import { capitalize } from '../../core/kernel/base/text.js';
import type { SettingField } from '../../core/settings/contracts.js';
import { describeValue, valueFromText, withoutNull } from '../../core/settings/typed-values.js';

export type InputKind = 'choice' | 'number' | 'text' | 'lines' | 'list' | 'json';

const LONG_TEXT_CHARS = 200;

/** Each choice's value as JSON, and its label. */
export function choicesOf({ schema }: SettingField): [string, string][] {
  const { type, enum: listed } = withoutNull(schema);
  if (Array.isArray(listed)) return listed.map((value) => [JSON.stringify(value), describeValue(value)]);
  return type === 'boolean'
    ? [
        ['true', 'Yes'],
        ['false', 'No'],
      ]
    : [];
}

/** An input must be able to hold every value that the field may show, or saving would change it. */
export function kindOf(field: SettingField): InputKind {
  const { type, items, maxLength } = withoutNull(field.schema);
  const texts = [field.default, field.everyone, field.mine].flat().filter((value) => typeof value === 'string');
  if (choicesOf(field).length > 0) return 'choice';
  if (type === 'number' || type === 'integer') return 'number';
  if (type === 'string') {
    const isLong = Number(maxLength) > LONG_TEXT_CHARS || texts.some((text) => text.length > 60 || text.includes('\n'));
    return isLong ? 'lines' : 'text';
  }
  const isOfTexts = type === 'array' && isRecord(items) && items.type === 'string';
  return isOfTexts && texts.every((text) => /^\S(.*\S)?$/.test(text)) ? 'list' : 'json';
}

export function textOf(kind: InputKind, value: unknown): string {
  if (value === null) return '';
  if (kind === 'list' && Array.isArray(value)) return value.join('\n');
  if ((kind === 'text' || kind === 'lines') && typeof value === 'string') return value;
  return JSON.stringify(value, null, kind === 'json' ? 2 : undefined);
}

export function valueOf(field: SettingField, kind: InputKind, text: string): unknown {
  if (kind === 'list') return text.split('\n').flatMap((line) => line.trim() || []);
  return valueFromText(kind === 'choice' ? {} : field.schema, text);
}

/** The schema's title, or the name in words: `lockWait` is "Lock wait". */
export function titleOf({ name, schema }: SettingField): string {
  if (typeof schema.title === 'string') return schema.title;
  return capitalize(name.replace(/(?<=[a-z\d])(?=[A-Z])|[_-]+/g, ' ').toLowerCase());
}

/** A value as the field's input would show it, in one line. */
export function inWords(field: SettingField, value: unknown): string {
  if (Array.isArray(value) && kindOf(field) === 'list') return value.join(', ') || 'none';
  return choicesOf(field).find(([json]) => json === JSON.stringify(value))?.[1] ?? describeValue(value);
}
