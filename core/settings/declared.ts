// What can be told about settings from their published description alone, as an API server must.
import { z } from 'zod';
import { tryOr } from '../kernel/base/errors.js';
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
  const problems = declared.flatMap(({ name, schema }): [string, string][] => {
    if (!Object.hasOwn(values, name)) return [];
    // Zod cannot read back every schema that it writes.
    const check = tryOr(() => z.fromJSONSchema(schema, { defaultTarget: 'draft-7' }), z.unknown());
    const { error } = check.safeParse(values[name], { error: plainErrors });
    return error ? [[name, describeIssues(error)]] : [];
  });
  return Object.fromEntries(problems);
}
