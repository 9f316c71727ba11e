// What can be told about settings from their published description alone, as an API server must.
import { z } from 'zod';
import { tryOr } from '../kernel/base/errors.js';
import { mapInner, without } from '../kernel/base/json-schema.js';
import type { Json, JsonObject } from '../kernel/base/json.js';
import { describeIssues, plainErrors } from '../kernel/base/validation.js';
import type { DeclaredSetting, Problems, Whose } from './contracts.js';

export function defaultsOf(declared: DeclaredSetting[]): JsonObject {
  const defaults = declared.flatMap(({ name, schema }): [string, Json][] =>
    schema.default === undefined ? [] : [[name, schema.default]],
  );
  return Object.fromEntries(defaults);
}

/** The stored values whose setting a deploy has removed, or has taken away from users. */
export function findUndeclared(declared: DeclaredSetting[], stored: JsonObject, whose: Whose): Problems {
  const problems = Object.keys(stored).flatMap((name): [string, string][] => {
    const setting = declared.find((each) => each.name === name);
    if (!setting) return [[name, 'the agent no longer has this setting']];
    return whose === 'mine' && !setting.perUser ? [[name, 'only an admin may set it now, for everyone']] : [];
  });
  return Object.fromEntries(problems);
}

/** Checks values against their JSON Schemas, which hold no refinement. A worker checks them in full later. */
export function checkAgainstJsonSchemas(declared: DeclaredSetting[], values: JsonObject): Problems {
  return findProblems(declared, values, problemWith);
}

/** Finds the keys inside values that parsing would drop in silence, such as a misspelt one. */
export function findUnknownKeys(declared: DeclaredSetting[], values: JsonObject): Problems {
  return findProblems(declared, values, (schema, value) => {
    const open = withoutPatterns(schema);
    // A value that is wrong in another way is left to the full check, which has the config's own messages.
    return problemWith(open, value) ? undefined : problemWith(withoutOtherKeys(open), value);
  });
}

/** A pattern can be slow, and says nothing about keys. */
function withoutPatterns(schema: JsonObject): JsonObject {
  return mapInner(without(schema, 'pattern'), withoutPatterns);
}

/** A record or a loose object has `additionalProperties` of its own. */
function withoutOtherKeys(schema: JsonObject): JsonObject {
  return { ...(schema.properties ? { additionalProperties: false } : {}), ...mapInner(schema, withoutOtherKeys) };
}

function problemWith(schema: JsonObject, value: unknown): string | undefined {
  // Zod cannot read back every schema that it writes.
  const check = tryOr(() => z.fromJSONSchema(schema, { defaultTarget: 'draft-7' }), z.unknown());
  const { error } = check.safeParse(value, { error: plainErrors });
  return error && describeIssues(error);
}

function findProblems(declared: DeclaredSetting[], values: JsonObject, find: typeof problemWith): Problems {
  const problems = declared.flatMap(({ name, schema }): [string, string][] => {
    const problem = Object.hasOwn(values, name) ? find(schema, values[name]) : undefined;
    return problem === undefined ? [] : [[name, problem]];
  });
  return Object.fromEntries(problems);
}
