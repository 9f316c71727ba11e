export type Json = null | boolean | number | string | Json[] | JsonObject;
export interface JsonObject {
  [key: string]: Json;
}

export function isRecord(value: unknown): value is Record<string, unknown> {
  return typeof value === 'object' && value !== null && !Array.isArray(value);
}

/** Walks level by level, so that no depth (and no cycle) can overflow the stack. */
export function isDeeperThan(value: unknown, limit: number): boolean {
  let level = [value];
  for (let depth = 0; ; depth++) {
    const containers = new Set(level.filter((item): item is object => typeof item === 'object' && item !== null));
    if (containers.size === 0) return false;
    if (depth === limit) return true;
    level = [...containers].flatMap((container): unknown[] => Object.values(container));
  }
}

/** The value as it will read back from the store: `-0` is `0`, and `undefined` fields are gone. */
export function asStored<T extends object>(value: T): T {
  return JSON.parse(JSON.stringify(value)) as T;
}

/** The path of the first part of `value` that JSON would turn into something else, such as a Date or NaN. */
export function findUnstorable(value: unknown, path: string): string | undefined {
  if (value === null || typeof value === 'string' || typeof value === 'boolean') return undefined;
  if (typeof value === 'number') return Number.isFinite(value) ? undefined : path;
  if (typeof value !== 'object') return path;

  const isList = Array.isArray(value);
  const prototype: unknown = Object.getPrototypeOf(value);
  if (!isList && prototype !== Object.prototype && prototype !== null) return path;
  const children: [string | number, unknown][] = isList ? [...value.entries()] : Object.entries(value);
  for (const [key, child] of children) {
    const found = child === undefined && !isList ? undefined : findUnstorable(child, `${path}.${key}`);
    if (found) return found;
  }
  return undefined;
}

/** Replaces lone surrogates in values and keys with U+FFFD. A value that has none is not copied. */
export function wellFormed<T>(value: T): T {
  if (!hasLoneSurrogate(value)) return value;
  if (typeof value === 'string') return value.toWellFormed() as T;
  if (Array.isArray(value)) return value.map(wellFormed) as T;
  const entries = Object.entries(value as object);
  return Object.fromEntries(entries.map(([key, child]) => [key.toWellFormed(), wellFormed(child)])) as T;
}

function hasLoneSurrogate(value: unknown): boolean {
  if (typeof value === 'string') return !value.isWellFormed();
  if (Array.isArray(value)) return value.some(hasLoneSurrogate);
  if (isRecord(value)) for (const key in value) if (!key.isWellFormed() || hasLoneSurrogate(value[key])) return true;
  return false;
}

/** The first whole number in valid JSON that parsing would change, as it turns 9007199254740993 into …992. */
export function findRoundedInteger(json: string): string | undefined {
  if (!/\d{16}/.test(json)) return undefined;
  for (const [token] of json.replace(/\\./g, '').matchAll(/"[^"]*"|[-\d][\d.eE+-]*/g)) {
    const digits = /^(-?\d{16,})(\.0+)?$/.exec(token)?.[1];
    if (digits && Number(digits).toLocaleString('en', { useGrouping: false }) !== digits) return token;
  }
  return undefined;
}
