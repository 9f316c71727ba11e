import { describeWhen, evaluate, valuesAt } from '../kernel/access/conditions.js';
import { messageOf } from '../kernel/base/errors.js';
import { digest } from '../kernel/base/ids.js';
import { wellFormed, type Json, type JsonObject } from '../kernel/base/json.js';
import { shorten } from '../kernel/base/text.js';
import { within } from '../kernel/base/timeouts.js';
import { patternOf, type CallPattern, type Expectations, type OutputTests, type When } from './cases.js';

export interface MadeCall {
  tool: string;
  /** As the tool's schema gave them or, if it refused them, as the model wrote them. */
  args: JsonObject;
  isValid: boolean;
}

/** Matches `narrowly` like an allow rule, or `widely` like a deny rule: a given but untestable argument matches. */
export function meets(when: When | undefined, args: JsonObject, read: 'narrowly' | 'widely'): boolean {
  const isWide = read === 'widely';
  const isGiven = (field: string) => valuesAt(args, field.split('.')).some((value) => value !== undefined);
  return Object.entries(when ?? {}).every(
    ([field, test]) => evaluate(field, test, args, isWide) ?? (isWide && isGiven(field)),
  );
}

/** The reasons why a trial that answered has failed, apart from its rubric. Empty if it passed. */
export async function findFailures(expect: Expectations, made: MadeCall[], output: Json): Promise<string[]> {
  const inOutput = await checkOutput(expect.output ?? {}, output);
  return [...checkForbiddenCalls(expect, made), ...checkWantedCalls(expect, made), ...inOutput];
}

/** A forbidden call fails the trial even if its arguments were invalid. */
function checkForbiddenCalls({ noCalls = [] }: Expectations, made: MadeCall[]): string[] {
  return noCalls.map(patternOf).flatMap((pattern) => {
    const call = made.find(({ tool, args }) => tool === pattern.tool && meets(pattern.when, args, 'widely'));
    return call ? `it must not call ${describePattern(pattern)}, and did with ${quote(call.args)}` : [];
  });
}

function checkWantedCalls({ calls = [] }: Expectations, made: MadeCall[]): string[] {
  return calls.flatMap((given) => {
    const { tool, when, times = { min: 1 } } = patternOf(given);
    const { min = 0, max = Infinity } = typeof times === 'number' ? { min: times, max: times } : times;
    const ofTool = made.filter((call) => call.tool === tool);
    const fitting = ofTool.filter(({ args, isValid }) => isValid && meets(when, args, 'narrowly'));
    if (fitting.length >= min && fitting.length <= max) return [];

    const isTooFew = fitting.length < min;
    const bound = min === max ? '' : isTooFew ? 'at least ' : 'at most ';
    const wanted = bound + describeTimes(isTooFew ? min : max);
    const did = fitting.length > 0 ? `did ${describeTimes(fitting.length)}` : 'did not';
    const other = isTooFew ? ofTool.find((call) => !fitting.includes(call)) : undefined;
    const instead = other ? ` (it gave ${other.isValid ? '' : 'the invalid arguments '}${quote(other.args)})` : '';
    return `it must call ${describePattern({ tool, when })} ${wanted}, and ${did}${instead}`;
  });
}

async function checkOutput(tests: OutputTests, output: Json): Promise<string[]> {
  const { contains = [], notContains = [], matches, equals } = tests;
  const text = typeof output === 'string' ? output : JSON.stringify(output);
  const fold = (each: string) => each.normalize('NFC').toLowerCase();
  const has = (phrase: string) => fold(text).includes(fold(phrase));
  const isEqual = () =>
    typeof output === 'string' && typeof equals === 'string'
      ? output.trim() === equals.trim()
      : digest(wellFormed(output)) === digest(wellFormed(equals));
  const failures = [
    ...[contains].flat().map((phrase) => !has(phrase) && `lacks ${quote(phrase)}`),
    ...[notContains].flat().map((phrase) => has(phrase) && `contains ${quote(phrase)}`),
    // Unlike `test`, `search` keeps no position in a pattern with the g flag.
    matches !== undefined && text.search(matches) < 0 && `does not match ${String(new RegExp(matches))}`,
    equals !== undefined && !isEqual() && `is not ${quote(equals)}`,
    await checkSatisfies(tests, output),
  ].filter(Boolean);
  return failures.length > 0 ? [`its output ${failures.join(' and ')}: it was ${quote(output)}`] : [];
}

async function checkSatisfies(tests: OutputTests, output: Json): Promise<string | false> {
  if (!tests.satisfies) return false;
  const answer = await within(5000, () => tests.satisfies?.(output)).catch(
    (error: unknown) => `it threw: ${messageOf(error)}`,
  );
  if (answer === true) return false;
  return `does not satisfy the case's function${typeof answer === 'string' ? ` (${shorten(answer, 200)})` : ''}`;
}

function describePattern({ tool, when }: CallPattern): string {
  const conditions = describeWhen(when);
  return conditions ? `${tool} when ${shorten(conditions, 200)}` : tool;
}

function describeTimes(count: number): string {
  return count === 1 ? 'once' : `${count} times`;
}

function quote(value: Json): string {
  return shorten(JSON.stringify(value), 200);
}
