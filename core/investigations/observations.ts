// Converts what a tool returned into typed evidence.
import { messageOf, tryOr } from '../kernel/base/errors.js';
import { findUnstorable, isDeeperThan, isRecord, type Json } from '../kernel/base/json.js';
import { LIMITS } from '../kernel/base/limits.js';
import { shorten } from '../kernel/base/text.js';
import { describeIssues } from '../kernel/base/validation.js';
import { ONE } from './fixed-point.js';
import type { Observation } from './knowledge.js';
import type { ReadyAction, ReadyPlaybook } from './playbooks.js';

/** If any fact in the result is invalid, none is used. */
export function observationsOf(
  playbook: ReadyPlaybook,
  { name, definition, reveals, reliability, ttlMs }: ReadyAction,
  text: string,
  observedAt: number,
): Observation[] | { problem: string } {
  if (reveals.length === 0 && !definition.observe) return [];
  try {
    const result = tryOr((): unknown => JSON.parse(text), text);
    const found: unknown = definition.observe ? definition.observe(result, { settings: playbook.settings }) : result;
    if (found instanceof Promise) found.catch(() => {});
    if (!isRecord(found) || found instanceof Promise) throw new Error('the facts must be the fields of an object');
    const stray = definition.observe && Object.keys(found).find((fact) => !reveals.includes(fact));
    if (stray) throw new Error(`observe gave ${stray}, which is not in reveals`);
    const source = { source: name, reliability, observedAt, expiresAt: ttlMs === null ? null : observedAt + ttlMs };
    return checkFacts(playbook, found, reveals).map((fact) => ({ ...fact, ...source }));
  } catch (error) {
    return { problem: shorten(messageOf(error), 600) };
  }
}

/** Throws if they are not the playbook's facts. */
export function givenObservations(playbook: ReadyPlaybook, given: unknown, observedAt: number): Observation[] {
  const facts = Object.keys(playbook.definition.facts);
  if (!isRecord(given)) throw new Error('it must give an object of facts');
  const stray = Object.keys(given).find((fact) => !facts.includes(fact));
  if (stray) throw new Error(`${stray} is not one of the playbook's facts`);
  const source = { source: '(given)', reliability: ONE, observedAt, expiresAt: null };
  return checkFacts(playbook, given, facts).map((fact) => ({ ...fact, ...source }));
}

function checkFacts({ definition }: ReadyPlaybook, found: Record<string, unknown>, facts: string[]) {
  return facts.flatMap((fact): { fact: string; value: Json } | [] => {
    const given = Object.hasOwn(found, fact) ? found[fact] : undefined;
    if (given === undefined) return [];
    if (isDeeperThan(given, LIMITS.nesting))
      throw new Error(`${fact} is nested more than ${LIMITS.nesting} levels deep`);
    const parsed = definition.facts[fact]?.safeParse(given);
    if (!parsed?.success) throw new Error(`${fact}: ${parsed && describeIssues(parsed.error)}`);
    if (findUnstorable(parsed.data, fact)) throw new Error(`${fact} is not plain JSON once parsed`);
    const json = JSON.stringify(parsed.data);
    if (Buffer.byteLength(json) > LIMITS.factBytes) throw new Error(`${fact} is over ${LIMITS.factBytes / 1024} KiB`);
    return { fact, value: JSON.parse(json) as Json };
  });
}
