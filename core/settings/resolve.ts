// Works out the values that apply from the stored ones, with the config's own schema. Only a worker has that.
import type { z } from 'zod';
import type { ReadyAgent } from '../kernel/agents/config.js';
import type { SettingValues } from '../kernel/agents/contexts.js';
import { messageOf, tryOr } from '../kernel/base/errors.js';
import type { JsonObject } from '../kernel/base/json.js';
import { shorten } from '../kernel/base/text.js';
import { describeIssues, plainErrors } from '../kernel/base/validation.js';
import type { DeclaredSetting, Problems, StoredValues, Whose } from './contracts.js';
import { findUndeclared } from './declared.js';

export interface AgentSettings {
  schema: z.ZodObject;
  declared: DeclaredSetting[];
}

export function settingsOf({ definition, info }: ReadyAgent): AgentSettings | undefined {
  return definition.settings && { schema: definition.settings, declared: info.declaredSettings ?? [] };
}

export interface Resolved {
  /** What the schema gives, for `ctx.settings`. */
  values: SettingValues;
  /** The stored values that were used, as people wrote them. */
  used: JsonObject;
  problems: Record<Whose, Problems>;
}

/** A problem is worded for the setting `about`. The schema's refinements and transforms are the user's code, and may throw. */
export function parseValues(
  schema: z.ZodObject,
  written: JsonObject,
  about?: string,
): { values: SettingValues } | { problem: string } {
  try {
    const parsed = schema.safeParse(structuredClone(written), { error: plainErrors });
    if (parsed.success) return { values: parsed.data };
    const shortened = (issue: z.core.$ZodIssue) =>
      issue.path[0] === about ? { ...issue, path: issue.path.slice(1) } : issue;
    return { problem: describeIssues({ issues: parsed.error.issues.map(shortened) }) };
  } catch (error) {
    return { problem: `its check failed (${shorten(messageOf(error), 300)})` };
  }
}

/** A user's value wins over the one for everyone, and that over the default. A value that does not fit is left out. */
export function resolveSettings(settings: AgentSettings, stored: StoredValues): Resolved {
  const everyone = addThoseThatFit(settings, {}, stored.everyone, 'everyone');
  const mine = addThoseThatFit(settings, everyone.used, stored.mine, 'mine');
  return {
    values: settings.schema.parse(structuredClone(mine.used)),
    used: mine.used,
    problems: { everyone: everyone.problems, mine: mine.problems },
  };
}

/** A refinement may relate several fields, so each value is tried together with all that were accepted before it. */
function addThoseThatFit({ schema, declared }: AgentSettings, base: JsonObject, given: JsonObject, whose: Whose) {
  const undeclared = findUndeclared(declared, given, whose);
  let left = Object.entries(given).filter(([name]) => !Object.hasOwn(undeclared, name));
  let used = base;
  const problems = new Map<string, string>();
  const tryToAdd = (entries: typeof left, about?: string): boolean => {
    const together = { ...used, ...Object.fromEntries(entries) };
    const parsed = parseValues(schema, together, about);
    if ('values' in parsed) used = together;
    else if (about) problems.set(about, parsed.problem);
    return 'values' in parsed;
  };

  if (left.length === 0 || tryToAdd(left)) return { used, problems: undeclared };
  // Some values fit only together, as a raised minimum and maximum do, and one wrong value must not undo them.
  // So all but one are tried first, without the newest first. What is left is then tried singly and in pairs.
  const plausible = left.filter(([name, value]) => fitsAlone(schema, name, value));
  const allButOne = plausible.map((_, at) => plausible.toSpliced(at, 1)).toReversed();
  let added = [plausible, ...allButOne].find((group) => tryToAdd(group)) ?? [];
  do {
    left = left.filter((each) => !added.includes(each));
    added = left.filter((entry) => tryToAdd([entry], entry[0]));
    if (added.length === 0)
      added = pairsOf(left.filter((each) => plausible.includes(each))).find((pair) => tryToAdd(pair)) ?? [];
  } while (added.length > 0);
  const unfit = left.map(([name]): [string, string] => [name, problems.get(name) ?? '']);
  return { used, problems: { ...undeclared, ...Object.fromEntries(unfit) } };
}

function fitsAlone(schema: z.ZodObject, name: string, value: unknown): boolean {
  return tryOr(() => (schema.shape[name] as z.ZodType).safeParse(structuredClone(value)).success, false);
}

function pairsOf<T>(items: T[]): T[][] {
  return items.flatMap((first, at) => items.slice(at + 1).map((second) => [first, second]));
}
