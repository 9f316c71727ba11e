// Providers allow only some characters in an argument's name. Servers made from a web API have `ids[]` and `$filter`.
import type { JsonObject } from '../kernel/base/json.js';
import { listOf, propertiesOf } from '../kernel/base/json-schema.js';

const ALLOWED = /^[\w.-]{1,64}$/;

/** Maps each renamed argument to the server's name for it. */
export type Aliases = Map<string, string>;

/** Renames the arguments that a provider would refuse, so `page[size]` becomes `page_size`. */
export function withAllowedNames(schema: JsonObject): { schema: JsonObject; aliases: Aliases } {
  const properties = propertiesOf(schema);
  const aliases: Aliases = new Map();
  const refused = Object.keys(properties).filter((name) => !ALLOWED.test(name));
  for (const name of refused.sort()) {
    const cleaned = name.replace(/[^\w.-]+/g, '_').replace(/^_+|_+$/g, '');
    const stem = cleaned.slice(0, 58) || 'argument';
    let alias = stem;
    for (let count = 2; Object.hasOwn(properties, alias) || aliases.has(alias); count++) alias = `${stem}_${count}`;
    aliases.set(alias, name);
  }
  if (aliases.size === 0) return { schema, aliases };

  const ours = new Map([...aliases].map(([alias, name]) => [name, alias]));
  const required = listOf(schema.required).map((name) => (typeof name === 'string' && ours.get(name)) || name);
  return { schema: { ...schema, properties: renameKeys(properties, ours), required }, aliases };
}

export function renameKeys(object: JsonObject, names: Map<string, string>): JsonObject {
  return Object.fromEntries(Object.entries(object).map(([key, value]) => [names.get(key) ?? key, value]));
}
