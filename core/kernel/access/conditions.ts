import { z } from 'zod';
import { fields } from '../agents/config-fields.js';
import { isRecord, type JsonObject } from '../base/json.js';
import { splitCommand, type CommandPart } from './commands/parts.js';
import { covers, isCommandPattern, mayRun } from './commands/patterns.js';
import { matchPath, normalisePath } from './paths.js';

type Scalar = string | number | boolean | null;

export interface Tests {
  /** The argument must equal this value. @default not tested */
  equals?: Scalar;
  /** The argument must equal one of these values. @default not tested */
  oneOf?: Scalar[];
  /** The argument must be less than this. @default not tested */
  lt?: number;
  /** The argument must be at most this. @default not tested */
  lte?: number;
  /** The argument must be greater than this. @default not tested */
  gt?: number;
  /** The argument must be at least this. @default not tested */
  gte?: number;
  /**
   * The argument must be a path that matches one of these patterns. `*` stays within a folder, and `**` does not.
   * @default not tested
   */
  path?: string | string[];
  /**
   * The argument must be a shell command that matches one of these patterns, such as `'git status *'`. A last ` *` stands
   * for any further words, or none. `allow` needs every part of a compound command to match, and `ask` and `deny` any one.
   * @default not tested
   */
  command?: string | string[];
  /**
   * The argument must not match this. A test that cannot be evaluated stays unknown under `not`, so a `deny` rule with
   * `not` is a safe way to say "only these".
   * @default not tested
   */
  not?: Scalar | Omit<Tests, 'not'>;
}

/** A value that the argument must equal, or tests that it must all pass. */
export type Condition = Scalar | Tests;

/** The result of a test. Undefined means that the test cannot be evaluated. */
export type Truth = boolean | undefined;

const scalar = z.union([z.string(), z.number(), z.boolean(), z.null()], 'must be a string, number, boolean or null');
// Braces are matched literally, so a deny rule for `{a,b}` would deny neither name.
const isPathPattern = (value: unknown) => typeof value === 'string' && !/\{.*,.*\}/.test(value) && normalisePath(value);
const pathPattern = z.custom<string | string[]>(
  (value) => [value].flat().length > 0 && [value].flat().every((each) => isPathPattern(each)),
  "must be a pattern such as '/srv/docs/**', or a list of them, with no ~, backslash, {a,b} or leading ..",
);
const commandPattern = z.custom<string | string[]>(
  (value) => [value].flat().length > 0 && [value].flat().every(isCommandPattern),
  "must be a pattern such as 'git status *', or a list of them. A pattern is one command of plain words, with * only as its last word",
);
const bound = z.number().optional();
const plainTests = {
  equals: scalar.optional(),
  oneOf: z.array(scalar).min(1).optional(),
  lt: bound,
  lte: bound,
  gt: bound,
  gte: bound,
  path: pathPattern.optional(),
  command: commandPattern.optional(),
};

function conditionOf(tests: z.ZodRawShape) {
  const hasTest = (given: object) => Object.values(given).some((test) => test !== undefined);
  return z.preprocess(
    testsOf,
    fields(tests, 'a value, or tests such as { lte: 50 }').refine(hasTest, 'needs a test, such as { lte: 50 }'),
  );
}

export const whenSchema = z
  .record(
    z.string().min(1),
    conditionOf({ ...plainTests, not: conditionOf(plainTests).optional() }),
    'must be conditions by argument, such as { amount: { lte: 50 } }',
  )
  .optional();

function testsOf<T>(condition: T): T | { equals: T } {
  return typeof condition === 'object' && condition !== null ? condition : { equals: condition };
}

export function all(truths: Truth[]): Truth {
  return truths.includes(false) ? false : truths.includes(undefined) ? undefined : true;
}

export function negate(truth: Truth): Truth {
  return truth === undefined ? undefined : !truth;
}

export function some(truths: Truth[]): Truth {
  return truths.includes(true) ? true : truths.includes(undefined) ? undefined : false;
}

/** One part of the shell command in the argument `field`. A `command` test of that argument sees only this part. */
export interface PartInFocus {
  field: string;
  part: CommandPart;
}

export function testsCommand(condition: Condition): boolean {
  const { command, not } = testsOf(condition) as Tests;
  return command !== undefined || (not !== undefined && testsCommand(not));
}

/**
 * Tests the argument at a dotted `field`. If the rule `restricts` (asks or denies), a list matches when any item does,
 * and paths match in any letter case. For a rule that allows, every item must match.
 */
export function evaluate(
  field: string,
  condition: Condition,
  args: JsonObject,
  restricts: boolean,
  focus?: PartInFocus,
): Truth {
  const part = focus?.field === field ? focus.part : undefined;
  const truths = valuesAt(args, field.split('.')).map((value) =>
    passes(testsOf(condition) as Tests, value, restricts, part),
  );
  if (truths.length === 0) return undefined;
  return restricts ? some(truths) : all(truths);
}

/**
 * False if the schema lists its arguments and `field` is not among them. A tool may accept and ignore such an argument,
 * so the model could satisfy a rule with one argument while the tool acts on another.
 */
export function isDeclared(root: unknown, field: string, schema = root): boolean {
  const shapes = shapesOf(root, schema, new Set());
  if (shapes.includes(undefined)) return false;
  const named = shapes.flatMap((shape) => (isRecord(shape?.properties) ? Object.entries(shape.properties) : []));
  const [key, ...rest] = field.split('.');
  return (
    named.length === 0 ||
    named.some(([name, inner]) => name === key && (rest.length === 0 || isDeclared(root, rest.join('.'), inner)))
  );
}

/** Every sub-schema that may apply to a value or its items. Undefined stands for a `$ref` that does not resolve. */
function shapesOf(root: unknown, schema: unknown, seen: Set<unknown>): (Record<string, unknown> | undefined)[] {
  if (!isRecord(schema) || seen.has(schema)) return [];
  seen.add(schema);
  const { $ref, anyOf, oneOf, allOf, items, prefixItems } = schema;
  const [start, ...steps] = typeof $ref === 'string' ? $ref.split('/') : [];
  const target = start === '#' ? steps.reduce((at, step) => (isRecord(at) ? at[step] : undefined), root) : undefined;
  if ($ref !== undefined && !isRecord(target)) return [undefined];
  return [
    schema,
    ...[target, anyOf, oneOf, allOf, items, prefixItems].flat().flatMap((inner) => shapesOf(root, inner, seen)),
  ];
}

export function valuesAt(value: unknown, keys: string[]): unknown[] {
  if (Array.isArray(value)) return value.length > 0 ? value.flatMap((item) => valuesAt(item, keys)) : [undefined];
  const [key, ...rest] = keys;
  if (key === undefined) return [value];
  return isRecord(value) && Object.hasOwn(value, key) ? valuesAt(value[key], rest) : [undefined];
}

function passes(tests: Tests, value: unknown, restricts: boolean, part?: CommandPart): Truth {
  const { equals, oneOf, lt, lte, gt, gte, path, command, not } = tests;
  const compare = (limit: number | undefined, holds: (number: number, limit: number) => boolean) =>
    limit === undefined || (typeof value === 'number' ? holds(value, limit) : undefined);
  const matches = (pattern: string) =>
    typeof value === 'string' ? matchPath(pattern, value, { ignoreCase: restricts }) : undefined;
  return all([
    equals === undefined || isEqual(value, equals),
    oneOf === undefined || some(oneOf.map((wanted) => isEqual(value, wanted))),
    compare(lt, (number, limit) => number < limit),
    compare(lte, (number, limit) => number <= limit),
    compare(gt, (number, limit) => number > limit),
    compare(gte, (number, limit) => number >= limit),
    path === undefined || some([path].flat().map(matches)),
    command === undefined || matchesCommand([command].flat(), value, restricts, part),
    not === undefined || negate(passes(testsOf(not) as Tests, value, !restricts, part)),
  ]);
}

function matchesCommand(patterns: string[], value: unknown, restricts: boolean, only?: CommandPart): Truth {
  if (typeof value !== 'string') return undefined;
  const parts = only ? [only] : splitCommand(value);
  return restricts
    ? some(parts.flatMap((part) => patterns.map((pattern) => mayRun(pattern, part))))
    : parts.every((part) => patterns.some((pattern) => covers(pattern, part)));
}

/** Values of different types, such as `"5"` and 5, give undefined: the tool might treat them as equal. */
function isEqual(value: unknown, wanted: Scalar): Truth {
  if (value === undefined) return undefined;
  return value === null || wanted === null || typeof value === typeof wanted ? value === wanted : undefined;
}

const WORDS = { equals: '=', oneOf: 'in', lt: '<', lte: '<=', gt: '>', gte: '>=', path: 'matches', command: 'runs' };

/** Such as `amount <= 50 and currency = "EUR"`. Empty if there is no condition. */
export function describeWhen(when: Record<string, Condition> = {}): string {
  const parts = Object.entries(when).map(([field, test]) => describeCondition(field, test));
  return parts.join(' and ');
}

function describeCondition(field: string, condition: Condition): string {
  return Object.entries(testsOf(condition) as Tests)
    .filter(([, value]) => value !== undefined)
    .map(([test, value]) =>
      test === 'not'
        ? `not (${describeCondition(field, value as Condition)})`
        : `${field} ${WORDS[test as keyof typeof WORDS]} ${JSON.stringify(value)}`,
    )
    .join(' and ');
}
