import type { ReadyTool } from '../agents/config-tools.js';
import { messageOf } from '../base/errors.js';
import { digest } from '../base/ids.js';
import { asStored, findRoundedInteger, findUnstorable, isDeeperThan, isRecord } from '../base/json.js';
import type { Json, JsonObject } from '../base/json.js';
import { LIMITS } from '../base/limits.js';
import { shorten } from '../base/text.js';
import { describeIssues, plainErrors } from '../base/validation.js';
import { within } from '../base/timeouts.js';

type Checked = { args: JsonObject } | { problem: string };

/** What identifies a tool in a hash. */
export interface Signature {
  name: string;
  inputSchema: Record<string, unknown>;
}

export function argsHash(tool: Signature, args: JsonObject): string {
  return `v1:${digest({ tool: tool.name, inputSchema: tool.inputSchema, args })}`;
}

/** Reads the text that a model gave as arguments. An empty one means no arguments. */
export function readInput(input: string): Checked {
  let value: unknown;
  try {
    value = input.trim() ? JSON.parse(input) : {};
  } catch (error) {
    return { problem: `the arguments are not valid JSON (${messageOf(error)})` };
  }
  if (!isRecord(value)) return { problem: 'the arguments must be a JSON object' };
  if (isDeeperThan(value, LIMITS.nesting))
    return { problem: `the arguments are nested more than ${LIMITS.nesting} levels deep` };
  const rounded = findRoundedInteger(input);
  if (rounded) return { problem: tooLong(rounded) };
  return { args: value as JsonObject };
}

function tooLong(number: string): string {
  return `the number ${shorten(number, 40)} has too many digits to be stored exactly`;
}

/** Parses the arguments with the tool's schema, once. The stored result is what is later shown, hashed and run. */
export async function parseArguments(tool: ReadyTool, input: JsonObject): Promise<Checked> {
  try {
    const parsed = await within(5000, () => tool.definition.input.safeParseAsync(input, { error: plainErrors }));
    if (!parsed.success) return { problem: `invalid arguments: ${describeIssues(parsed.error)}` };
    const path = findUnstorable(parsed.data, 'args') ?? (isRecord(parsed.data) ? undefined : 'args');
    if (path) return { problem: `${path} is not plain JSON once parsed, so it cannot be stored as it would run` };
    return { args: asStored(parsed.data as JsonObject) };
  } catch (error) {
    return { problem: `the tool's schema threw: ${messageOf(error)}` };
  }
}

/**
 * Applies an approver's edit to the arguments that they saw. The schema checks the edit but may not change it: an
 * approver who types 500 over 1000 cents must not have it multiplied by 100 again.
 */
export async function editArguments(
  tool: ReadyTool,
  call: { input: JsonObject; args: JsonObject },
  edit: Record<string, unknown>,
): Promise<Checked> {
  const unstorable = findUnstorable(edit, 'args');
  if (unstorable) return { problem: `${unstorable} is not plain JSON` };
  const changes = Object.entries(asStored(edit) as JsonObject).filter(
    ([key, value]) => digest(value) !== digest(own(call.args, key)),
  );
  if (changes.length === 0) return { args: call.args };

  const fixed = changes.find(([key]) => !tool.editable.includes(key));
  if (fixed) return { problem: `${fixed[0]} cannot be edited (editable: ${tool.editable.join(', ') || 'nothing'})` };

  // An edit has been through a JSON parser already, which may have rounded such a number.
  const unsafe = changes.find(([, value]) => hasUnsafeInteger(value));
  if (unsafe) return { problem: tooLong(`in ${unsafe[0]}`) };

  // A schema's output need not be valid input, so look for an input that gives the edited value exactly.
  const changed = Object.fromEntries(changes);
  const wanted = digest({ ...call.args, ...changed });
  const inputs = [overlay(call.args, call.input), call.args, call.input].map((base) => ({ ...base, ...changed }));
  let problem = '';
  for (const input of new Map(inputs.map((each) => [digest(each), each])).values()) {
    const parsed = await parseArguments(tool, input);
    if ('args' in parsed && digest(parsed.args) === wanted) return parsed;
    problem ||=
      'problem' in parsed
        ? parsed.problem
        : `the tool's schema would turn this edit into ${JSON.stringify(parsed.args)}, which is not what you entered`;
  }
  return { problem };
}

/** Merges the model's input over the stored value at every depth, so that a generated default keeps its value. */
function overlay<T extends Json>(stored: Json | undefined, input: T): T {
  if (Array.isArray(stored) && Array.isArray(input)) return input.map((item, at) => overlay(stored[at], item)) as T;
  if (!isRecord(stored) || !isRecord(input)) return input;
  const given = Object.entries(input as JsonObject).map(([key, value]) => [key, overlay(own(stored, key), value)]);
  return { ...stored, ...Object.fromEntries(given) } as T;
}

function own(object: JsonObject, key: string): Json | undefined {
  return Object.hasOwn(object, key) ? object[key] : undefined;
}

function hasUnsafeInteger(value: Json): boolean {
  if (typeof value === 'number') return Math.abs(value) > Number.MAX_SAFE_INTEGER;
  return typeof value === 'object' && value !== null && Object.values(value).some(hasUnsafeInteger);
}
