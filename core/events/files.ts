import { parseTree, type ParseError } from 'jsonc-parser';
import { LongwatchError, messageOf, type ErrorCode } from '../kernel/base/errors.js';
import { newEventSchema, type CheckedEvent } from './events.js';
import { isDeeperThan, isRecord } from '../kernel/base/json.js';
import { LIMITS } from '../kernel/base/limits.js';
import { describeIssues } from '../kernel/base/validation.js';
import { lineAt, normalizeLineEnds } from '../kernel/base/text.js';

const EXAMPLE = '{"source": "billing", "type": "invoice.failed", "payload": {}}';

interface Found {
  value: unknown;
  line: () => number;
}

/** The events in a file of JSON or JSON Lines. `defaults` fill in what an event leaves out. */
export function readEvents(text: string, defaults: Partial<Pick<CheckedEvent, 'source' | 'type'>> = {}) {
  return valuesIn(text).map(({ value, line }): CheckedEvent => {
    if (isDeeperThan([value], LIMITS.nesting))
      throw refusal('too_deep', line(), `the event is nested more than ${LIMITS.nesting - 1} levels deep. Flatten it.`);
    const parsed = newEventSchema.safeParse(isRecord(value) ? { ...defaults, ...value } : value);
    if (parsed.success) return parsed.data;
    throw refusal('invalid_request', line(), `${describeIssues(parsed.error)}. Write an event like ${EXAMPLE}.`);
  });
}

function refusal(code: ErrorCode, line: number, problem: string): LongwatchError {
  return new LongwatchError(code, `line ${line}: ${problem} Nothing was added.`);
}

function parse(text: string): { value: unknown } | { problem: string } {
  try {
    return { value: JSON.parse(text) as unknown };
  } catch (error) {
    const why = messageOf(error).replace(/ in JSON at position.*/s, '');
    return { problem: `this is not valid JSON (${why}). Correct it.` };
  }
}

function valuesIn(text: string): Found[] {
  const whole = parse(text);
  if ('value' in whole) {
    const values: unknown[] = Array.isArray(whole.value) ? whole.value : [whole.value];
    return values.map((value, item) => ({ value, line: () => lineIn(text, item) }));
  }
  // Files that were joined together have a byte-order mark where each began, which `trim` takes off.
  const lines = normalizeLineEnds(text)
    .split('\n')
    .flatMap((line, at) => (line.trim() ? [{ at: at + 1, ...parse(line.trim()) }] : []));
  const isLines = !/^\s*\[/.test(text) && lines.slice(0, 2).some((line) => 'value' in line && isRecord(line.value));
  if (lines.length > 0 && !isLines) throw refusal('invalid_json', lineIn(text), whole.problem);
  return lines.map((line) => {
    if ('problem' in line) throw refusal('invalid_json', line.at, line.problem);
    return { value: line.value, line: () => line.at };
  });
}

/** The line of one JSON document's first error or, if it has none, of its nth event. */
function lineIn(text: string, item = 0): number {
  const errors: ParseError[] = [];
  try {
    const tree = parseTree(text, errors, { disallowComments: true });
    const { offset = 0 } = errors[0] ?? (tree?.type === 'array' ? tree.children?.[item] : tree) ?? {};
    return lineAt(text, offset);
  } catch {
    // Too deep for this parser.
    return 1;
  }
}
