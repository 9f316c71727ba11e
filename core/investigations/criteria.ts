import canonicalize from 'canonicalize';
import { all, negate, some, type Truth } from '../kernel/access/conditions.js';
import { isRecord } from '../kernel/base/json.js';
import type { Baseline, Criterion, FactTest, Scalar, Verdicts } from './definitions.js';
import { ONE } from './fixed-point.js';
import type { Evidence } from './knowledge.js';
import type { ActionOutcome, Standing } from './receipts.js';

/** The data that a criterion is evaluated against. */
export interface View {
  facts: Map<string, Evidence>;
  baseline?: Map<string, Evidence>;
  standing?(hypothesis: string): Standing | undefined;
  /** More facts may still be observed, so even `exists` is unknown for a missing one. */
  isPartial?: boolean;
}

export interface Finding {
  truth: Truth;
  /** The evidence in `facts` that decided the result. */
  cites: Evidence[];
  reliability: number;
}

export const COMPARISONS = ['equals', 'contains', 'lt', 'lte', 'gt', 'gte'] as const;

export function evaluate(criterion: Criterion, view: View): Finding {
  if ('not' in criterion) {
    const found = evaluate(criterion.not, view);
    return { ...found, truth: negate(found.truth) };
  }
  if ('hypothesis' in criterion) {
    const standing = view.standing?.(criterion.hypothesis);
    const truth = standing === criterion.is || (standing === 'mended' && criterion.is === 'confirmed');
    return { truth, cites: [], reliability: ONE };
  }
  if ('fact' in criterion) return evaluateFact(criterion, view);

  const parts = ('all' in criterion ? criterion.all : criterion.any).map((part) => evaluate(part, view));
  const truth = ('all' in criterion ? all : some)(parts.map((part) => part.truth));
  const deciding = parts.filter((part) => part.truth === truth);
  // If one part is enough to decide, a less reliable part that agrees must not lower the reliability.
  const isOneEnough = truth === 'any' in criterion;
  const reliability = (isOneEnough ? Math.max : Math.min)(...deciding.map((part) => part.reliability));
  return { truth, cites: [...new Set(deciding.flatMap((part) => part.cites))], reliability };
}

function evaluateFact(test: FactTest, { facts, baseline, isPartial }: View): Finding {
  const evidence = facts.get(factOf(test.fact));
  if (!evidence && isPartial) return { truth: undefined, cites: [], reliability: ONE };
  const value = valueAt(facts, test.fact);
  const truths = COMPARISONS.flatMap((comparison) => {
    const operand = test[comparison];
    if (operand === undefined) return [];
    const other = typeof operand === 'object' ? valueAt(baseline, operand.baseline) : operand;
    return [evidence && other !== undefined ? compare(comparison, value, other) : undefined];
  });
  if (test.exists !== undefined) truths.push((value !== undefined && value !== null) === test.exists);
  return { truth: all(truths), cites: evidence ? [evidence] : [], reliability: evidence?.reliability ?? ONE };
}

/** What was observed to be absent, or of another type, passes no comparison. */
function compare(comparison: (typeof COMPARISONS)[number], value: unknown, other: unknown): boolean {
  const isSame = (each: unknown) =>
    typeof other === 'object' ? canonicalize(each) === canonicalize(other) : each === other;
  if (comparison === 'equals') return isSame(value);
  if (comparison === 'contains' && Array.isArray(value)) return value.some(isSame);
  if (comparison === 'contains') return typeof value === 'string' && typeof other === 'string' && value.includes(other);
  if (typeof value !== 'number' || typeof other !== 'number') return false;
  return { lt: value < other, lte: value <= other, gt: value > other, gte: value >= other }[comparison];
}

export function factOf(path: string): string {
  return path.split('.')[0] ?? path;
}

function valueAt(facts: Map<string, Evidence> | undefined, path: string): unknown {
  const step = (value: unknown, key: string): unknown =>
    (isRecord(value) || Array.isArray(value)) && Object.hasOwn(value, key) ? Reflect.get(value, key) : undefined;
  const [, ...keys] = path.split('.');
  return keys.reduce(step, facts?.get(factOf(path))?.value);
}

export type Leaf = Exclude<Criterion, { all: unknown } | { any: unknown } | { not: unknown }>;

export function leavesOf(criterion: Criterion | undefined): Leaf[] {
  if (!criterion) return [];
  if ('not' in criterion) return leavesOf(criterion.not);
  if ('all' in criterion) return criterion.all.flatMap(leavesOf);
  return 'any' in criterion ? criterion.any.flatMap(leavesOf) : [criterion];
}

export function factsRead(criterion: Criterion | undefined): string[] {
  return leavesOf(criterion).flatMap((leaf) => ('fact' in leaf ? factOf(leaf.fact) : []));
}

const SYMBOLS = { equals: '=', contains: 'contains', lt: '<', lte: '<=', gt: '>', gte: '>=' };

export function describeCriterion(criterion: Criterion, isInner = false): string {
  if ('not' in criterion) return `not (${describeCriterion(criterion.not)})`;
  if ('hypothesis' in criterion) return `${criterion.hypothesis} is ${criterion.is}`;
  const parts =
    'fact' in criterion
      ? describeTests(criterion)
      : ('all' in criterion ? criterion.all : criterion.any).map((part) => describeCriterion(part, true));
  const text = parts.join('any' in criterion ? ' or ' : ' and ');
  return isInner && parts.length > 1 ? `(${text})` : text;
}

function describeTests(test: FactTest): string[] {
  const show = (operand: Scalar | Baseline) =>
    typeof operand === 'object' ? `${operand.baseline} before` : JSON.stringify(operand);
  const tests = COMPARISONS.flatMap((name) => (test[name] === undefined ? [] : `${SYMBOLS[name]} ${show(test[name])}`));
  if (test.exists !== undefined) tests.unshift(test.exists ? 'exists' : 'is absent');
  return tests.map((text) => `${test.fact} ${text}`);
}

export const VERDICTS = {
  blocked: 'blocked',
  needsReview: 'needs_review',
  success: 'success',
  falsePositive: 'false_positive',
  confirmedNegative: 'confirmed_negative',
} satisfies Record<keyof Verdicts, ActionOutcome>;

/** False if the verdicts have only `blocked` and `needsReview`, which settle no hypothesis. */
export function canSettle({ success, falsePositive, confirmedNegative }: Verdicts = {}): boolean {
  return (success ?? falsePositive ?? confirmedNegative) !== undefined;
}
