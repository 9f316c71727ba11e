// A piece of evidence in words.
import { isRecord } from '../../kernel/base/json.js';
import { shorten } from '../../kernel/base/text.js';
import type { Receipt } from '../receipts.js';
import type { Names } from './names.js';
import { inWords, listOf, quote } from './phrases.js';

const TEXT_CHARS = 400;
const VALUE_CHARS = 100;
/** An object with more fields, or a list with more items, is not spelt out. */
const MAX_PARTS = 3;

export type Evidence = Receipt['evidence'][number];

/** Undefined for a value that is too detailed for a sentence. */
export function describeEvidence({ fact, value }: Evidence, names: Names): string | undefined {
  const [text, ...others] = textsIn(value, 'text');
  if (text) return others.length > 0 ? `${text} (and ${describeValue(others.length)} more)` : text;
  if (!isRecord(value)) return `${names.fact(fact)} was ${describeValue(value)}`;
  const fields = Object.entries(value);
  if (fields.length === 0 || fields.length > MAX_PARTS || !fields.every(([, each]) => isScalar(each))) return undefined;
  return `${names.fact(fact)} had ${listOf(fields.map(([name, each]) => `${inWords(name)} ${describeValue(each)}`))}`;
}

export function adviceIn({ value }: Evidence): string | undefined {
  return textsIn(value, 'advice')[0];
}

export function isScalar(value: unknown): boolean {
  return typeof value !== 'object' || value === null;
}

/** The outermost strings that a value has under this key. */
function textsIn(value: unknown, key: 'text' | 'advice'): string[] {
  if (Array.isArray(value)) return value.flatMap((item) => textsIn(item, key));
  if (!isRecord(value)) return [];
  const own = value[key];
  return typeof own === 'string' && own.trim() ? [oneLine(own, TEXT_CHARS)] : textsIn(Object.values(value), key);
}

function describeValue(value: unknown): string {
  if (typeof value === 'string') return quote(oneLine(value, VALUE_CHARS));
  if (typeof value === 'number') return value.toLocaleString(undefined, { maximumSignificantDigits: 15 });
  if (typeof value === 'boolean') return String(value);
  if (!Array.isArray(value) || value.length === 0) return 'empty';
  return value.length <= MAX_PARTS && value.every(isScalar)
    ? listOf(value.map(describeValue))
    : `a list of ${describeValue(value.length)}`;
}

function oneLine(text: string, length: number): string {
  return shorten(text.replace(/\s+/g, ' ').trim(), length);
}
