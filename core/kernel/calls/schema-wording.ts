// Decides whether a JSON Schema changed in meaning, or only in its descriptions.
import { digest } from '../base/ids.js';
import { isRecord } from '../base/json.js';

type Schema = Record<string, unknown>;

/** Starts the description of a sub-agent's input. The agent's name follows, and that decides what runs. */
export const SUB_AGENT_TASK = 'A task for the agent ';

const WORDING = ['title', 'description', 'examples', 'example', 'deprecated', '$comment'];
/** Definitions are compared only where a `$ref` points to them. */
const DEFINITIONS = ['definitions', '$defs'];
/** These keywords hold data, so a key named `description` inside them must be compared. */
const DATA = ['default', 'const', 'enum'];
/** Their keys are the names of arguments, and an argument may be named `description` too. */
const BY_NAME = ['properties', 'patternProperties', 'dependencies', 'dependentSchemas', 'dependentRequired'];

/**
 * Whether two schemas differ in nothing but titles, descriptions and examples, at any depth. Deleting those keys is not
 * enough, since zod lays out unions, intersections and references differently once a part has a description.
 */
export function isSameButForWording(before: Schema, after: Schema): boolean {
  if (digest(before) === digest(after)) return true;
  if (subAgentOf(before) !== subAgentOf(after)) return false;
  const pairs: [unknown, unknown][] = [[before, after]];
  // References may form a cycle, so each pair is compared once.
  const compared = new Map<Schema, Set<Schema>>();

  for (const [one, other] of pairs) {
    if (Array.isArray(one) && Array.isArray(other) && one.length === other.length) {
      one.forEach((item, at) => pairs.push([item, other[at]]));
    } else if (isRecord(one) && isRecord(other)) {
      const partners = compared.get(one) ?? new Set();
      if (partners.has(other)) continue;
      compared.set(one, partners.add(other));
      const inner = innerPairs(simplify(one, before), simplify(other, after));
      if (!inner) return false;
      pairs.push(...inner);
    } else if (one !== other) return false;
  }
  return true;
}

function subAgentOf({ description }: Schema): string | undefined {
  return typeof description === 'string' && description.startsWith(SUB_AGENT_TASK) ? description : undefined;
}

/** The pairs of sub-schemas to compare next, or undefined if the two schemas have different keywords. */
function innerPairs(one: Schema, other: Schema): [unknown, unknown][] | undefined {
  if (keysOf(one) !== keysOf(other)) return undefined;
  return Object.keys(one).flatMap((keyword): [unknown, unknown][] => {
    const [mine, theirs] = [one[keyword], other[keyword]];
    if (DATA.includes(keyword)) return [[digest(mine), digest(theirs)]];
    if (!BY_NAME.includes(keyword) || !isRecord(mine) || !isRecord(theirs)) return [[mine, theirs]];
    const byName = Object.keys(mine).map((name): [unknown, unknown] => [mine[name], theirs[name]]);
    return [[keysOf(mine), keysOf(theirs)], ...byName];
  });
}

function keysOf(object: Schema): string {
  return JSON.stringify(Object.keys(object).toSorted());
}

/** Far more than a real schema needs. It stops on circular references, and on ones that grow exponentially. */
const MAX_STEPS = 1000;

/** A schema's own keywords, without wording, and in one form of the several that mean the same. */
function simplify(schema: Schema, root: Schema, steps = { left: MAX_STEPS }): Schema {
  const own = Object.fromEntries(
    Object.entries(schema).filter(([keyword]) => !WORDING.includes(keyword) && !DEFINITIONS.includes(keyword)),
  );
  // Nothing equals a symbol, so a schema that is too tangled counts as changed.
  if (steps.left-- <= 0) return { unreadable: Symbol('unreadable') };
  const partsOf = (list: unknown) =>
    Array.isArray(list) && list.every(isRecord) ? list.map((part) => simplify(part, root, steps)) : [];

  const { $ref, allOf, anyOf, required, ...rest } = own;
  const target = typeof $ref === 'string' ? resolve(root, $ref) : undefined;
  const [referred] = partsOf([target]);
  const reference =
    $ref === undefined ? undefined : (referred ?? { $ref, $defs: digest([root.definitions, root.$defs]) });
  const forms = [
    rest,
    Array.isArray(required) && required.length > 0 && { required: required.map(String).toSorted() },
    // Draft 3 marks the property itself.
    required === true && { required },
    reference,
    allOf !== undefined && (asOneSchema(partsOf(allOf)) ?? { allOf }),
    anyOf !== undefined && (asTypeList(partsOf(anyOf)) ?? { anyOf }),
  ];
  const entries = forms.flatMap((form) => (form ? Object.entries(form) : []));
  const merged = Object.fromEntries(entries);
  if (Object.keys(merged).length === entries.length) return merged;
  // Two forms have the same keyword, so they stay apart. What a reference leads to must still be compared.
  return reference ? { ...own, $ref: target ?? reference } : own;
}

function resolve(root: Schema, reference: string): unknown {
  const [base, ...steps] = reference.split('/').map((step) => step.replaceAll('~1', '/').replaceAll('~0', '~'));
  return steps.reduce<unknown>((at, step) => (isRecord(at) ? at[step] : undefined), base === '#' ? root : undefined);
}

function hasOnly(schema: Schema, ...keywords: string[]): boolean {
  return Object.keys(schema).every((keyword) => keywords.includes(keyword));
}

/** `anyOf: [{ type: 'string' }, { type: 'null' }]` is `type: ['string', 'null']`. */
function asTypeList(options: Schema[]): Schema | undefined {
  if (options.length === 0 || !options.every((option) => option.type && hasOnly(option, 'type'))) return undefined;
  const types = [...new Set(options.flatMap(({ type }) => type))];
  return { type: types.length === 1 ? types[0] : types };
}

/** An `allOf` of one schema is that schema, and one of plain objects with different fields is an object with them all. */
function asOneSchema(parts: Schema[]): Schema | undefined {
  if (parts.length <= 1) return parts[0];
  if (!parts.every((part) => part.type === 'object' && hasOnly(part, 'type', 'properties', 'required')))
    return undefined;
  const fields = parts.flatMap(({ properties }) => (isRecord(properties) ? Object.entries(properties) : []));
  const properties = Object.fromEntries(fields);
  if (Object.keys(properties).length < fields.length) return undefined;
  const required = parts.flatMap((part) => part.required ?? []).map(String);
  return { type: 'object', properties, ...(required.length > 0 && { required: required.toSorted() }) };
}
