// Works out the values that apply from the stored ones, with the config's own schema. Only a worker has that.
import type { z } from 'zod';
import type { ReadyAgent } from '../kernel/agents/config.js';
import type { SettingValues } from '../kernel/agents/contexts.js';
import { messageOf, tryOr } from '../kernel/base/errors.js';
import type { JsonObject } from '../kernel/base/json.js';
import { shorten } from '../kernel/base/text.js';
import { describeIssues, plainErrors } from '../kernel/base/validation.js';
import type { DeclaredSetting, Problems, StoredValues, Whose } from './contracts.js';
import { defaultsOf, findUndeclared } from './declared.js';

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
  // Two values may fit only together, as a raised minimum and maximum do. One that is wrong by itself must not undo both.
  const plausible = left.filter(([name, value]) => fitsAlone(schema, name, value));
  if (plausible.length < left.length && tryToAdd(plausible)) left = left.filter((each) => !plausible.includes(each));
  for (let before = Infinity; left.length < before;) {
    before = left.length;
    left = left.filter((entry) => !tryToAdd([entry], entry[0]));
  }
  const unfit = left.map(([name]): [string, string] => [name, problems.get(name) ?? '']);
  return { used, problems: { ...undeclared, ...Object.fromEntries(unfit) } };
}

function fitsAlone(schema: z.ZodObject, name: string, value: unknown): boolean {
  return tryOr(() => (schema.shape[name] as z.ZodType).safeParse(structuredClone(value)).success, false);
}

/** What gives the same values again later, even after a deploy has changed a default. */
export interface Pin {
  used: JsonObject;
  defaults: JsonObject;
}

export function pinOf({ declared }: AgentSettings, { used }: Resolved): Pin {
  return { used, defaults: defaultsOf(declared) };
}

/** A setting that is no longer declared is no problem here, since no code reads it. */
export function resolvePinned(settings: AgentSettings, pin: Pin): Resolved {
  const { declared } = settings;
  const defaults = defaultsOf(declared);
  // Zod neither checks nor transforms a default, so one that has not changed must not be passed in as if it were written.
  const oldDefaults = Object.entries(pin.defaults).filter(
    ([name, value]) => JSON.stringify(value) !== JSON.stringify(defaults[name]),
  );
  const written = [...oldDefaults, ...Object.entries(pin.used)].filter(([name]) =>
    declared.some((each) => each.name === name),
  );
  return resolveSettings(settings, { everyone: Object.fromEntries(written), mine: {} });
}
