import type { Json, JsonObject } from '../kernel/base/json.js';

/** Values by name, in which null resets one. Null in place of the object resets all. */
export type Patch = JsonObject | null;

/** The values that a patch sets, without those that it resets. */
export function valuesSetBy(patch: Patch): JsonObject {
  return Object.fromEntries(Object.entries(patch ?? {}).filter(([, value]) => value !== null));
}

/** The new values come last, so that where two values conflict, the new one is found not to fit. */
export function applyPatch(stored: JsonObject, patch: Patch): JsonObject {
  const kept = patch ? Object.entries(stored).filter(([name]) => !Object.hasOwn(patch, name)) : [];
  return { ...Object.fromEntries(kept), ...valuesSetBy(patch) };
}

export interface Difference {
  name: string;
  before: Json;
  after: Json;
}

export function differences(before: JsonObject, after: JsonObject): Difference[] {
  return Object.keys({ ...before, ...after })
    .map((name) => ({ name, before: before[name] ?? null, after: after[name] ?? null }))
    .filter((each) => JSON.stringify(each.before) !== JSON.stringify(each.after));
}
