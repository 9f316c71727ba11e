import { z } from 'zod';
import { fields } from '../agents/config-fields.js';
import { isRecord, type JsonObject } from '../base/json.js';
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
   * The argument must not match this. A test that cannot be evaluated stays unknown under `not`, so a `deny` rule with
   * `not` is a safe way to say "only these".
   * @default not tested
   */
  not?: Scalar | Omit<Tests, 'not'>;
}

/** A value that the argument must equal, or tests that it must all pass. */
export type Condition = Scalar | Tests;

/** Undefined means that it cannot be evaluated. */
export type Truth = boolean | undefined;

const scalar = z.union([z.string(), z.number(), z.boolean(), z.null()], 'must be a string, number, boolean or null');
// Braces would be taken as they are, and a deny that was meant for either name would then deny neither.
const isPathPattern = (value: unknown) => typeof value === 'string' && !/\{.*,.*\}/.test(value) && normalisePath(value);
const pathPattern = z.custom<string | string[]>(
  (value) => [value].flat().length > 0 && [value].flat().every((each) => isPathPattern(each)),
  "must be a pattern such as '/srv/docs/**', or a list of them, with no ~, backslash, {a,b} or leading ..",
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

/**
 * Tests the argument at a dotted `field`. A rule that `restricts` is read widely and one that allows narrowly: the
 * first matches if any item of a list does and paths in any letter case, the second only if every item does.
 */
export function evaluate(field: string, condition: Condition, args: JsonObject, restricts: boolean): Truth {
  const truths = valuesAt(args, field.split('.')).map((value) => passes(testsOf(condition) as Tests, value, restricts));
  if (truths.length === 0) return undefined;
  return restricts ? some(truths) : all(truths);
}

/**
 * False for an argument that a schema with named ones does not name. A tool may take and ignore it, and the model could
 * then satisfy a rule with one argument while the tool acts on another.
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

/** Every schema that a value, or an item of it, may have to fit. Undefined stands for a reference that leads nowhere. */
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

function passes({ equals, oneOf, lt, lte, gt, gte, path, not }: Tests, value: unknown, ignoreCase: boolean): Truth {
  const compare = (limit: number | undefined, holds: (number: number, limit: number) => boolean) =>
    limit === undefined || (typeof value === 'number' ? holds(value, limit) : undefined);
  const matches = (pattern: string) =>
    typeof value === 'string' ? matchPath(pattern, value, { ignoreCase }) : undefined;
  return all([
    equals === undefined || isEqual(value, equals),
    oneOf === undefined || some(oneOf.map((wanted) => isEqual(value, wanted))),
    compare(lt, (number, limit) => number < limit),
    compare(lte, (number, limit) => number <= limit),
    compare(gt, (number, limit) => number > limit),
    compare(gte, (number, limit) => number >= limit),
    path === undefined || some([path].flat().map(matches)),
    not === undefined || negate(passes(testsOf(not) as Tests, value, !ignoreCase)),
  ]);
}

/** `"5"` is neither equal to 5 nor safely different from it. */
function isEqual(value: unknown, wanted: Scalar): Truth {
  if (value === undefined) return undefined;
  return value === null || wanted === null || typeof value === typeof wanted ? value === wanted : undefined;
}

const WORDS = { equals: '=', oneOf: 'in', lt: '<', lte: '<=', gt: '>', gte: '>=', path: 'matches' };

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
