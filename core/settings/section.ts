import { z } from 'zod';
import { configError } from '../kernel/agents/config-fields.js';
import type { AgentSource, ConfigSection } from '../kernel/agents/config-section.js';
import { jsonSchemaOf } from '../kernel/agents/config-tools.js';
import type { Agent } from '../kernel/agents/definitions.js';
import { isObject, listOf, without } from '../kernel/base/json-schema.js';
import type { JsonObject } from '../kernel/base/json.js';
import { LIMITS } from '../kernel/base/limits.js';
import type { DeclaredSetting } from './contracts.js';
import { parseValues } from './resolve.js';

declare module '../kernel/agents/definitions.js' {
  interface Agent {
    /**
     * What people may tune without a deploy, as a zod object whose fields have defaults. Tools and the agent's functions
     * read `ctx.settings`. An admin sets values for everyone, and a user may override a field that has
     * `.meta({ perUser: true })`. Every user can read the values for everyone, so keep secrets out.
     * @default none
     */
    settings?: z.ZodObject;
  }
}

declare module '../kernel/agents/info.js' {
  interface AgentInfo {
    declaredSettings?: DeclaredSetting[];
  }
}

const NAME = /^[a-z][\w-]{0,63}$/i;

const zodObject = z.custom(
  (value) => value instanceof z.ZodObject,
  'must be a zod 4 object whose fields have defaults, such as z.object({ batch: z.int().default(50) })',
);

/** The mark may be on any link of the chain, such as before `.nullable()` or `.transform()`. */
function findPerUser(field: z.core.$ZodType | undefined): unknown {
  if (!field) return undefined;
  const def: { type: string } & Partial<Record<'innerType' | 'in' | 'out', z.core.$ZodType>> = field._zod.def;
  return z.globalRegistry.get(field)?.perUser ?? findPerUser(def.innerType ?? def.in) ?? findPerUser(def.out);
}

/** Zod moves a schema that has an `id` to `definitions`, where the form and the CLI would not see its type or its help. */
function withoutTopReference(schema: JsonObject): JsonObject {
  const [only = schema, ...others] = listOf(schema.allOf);
  const reference = isObject(only) && others.length === 0 ? only.$ref : undefined;
  const definitions = Object.entries(isObject(schema.definitions) ? schema.definitions : {});
  const [, target] = definitions.find(([id]) => reference === `#/definitions/${id}`) ?? [];
  return isObject(target) ? withoutTopReference({ ...target, ...without(schema, 'allOf', '$ref') }) : schema;
}

function declaredSettings(schema: z.ZodObject, { scope }: { scope?: string }, path: string): DeclaredSetting[] {
  const fields = Object.entries<z.ZodType>(schema.shape);
  if (fields.length > LIMITS.settingsPerAgent)
    throw configError(path, `has ${fields.length} fields. Keep at most ${LIMITS.settingsPerAgent}.`);
  const declared = fields.map(([name, field]) => {
    if (!NAME.test(name) || name in Object.prototype)
      throw configError(
        `${path}.${name}`,
        'needs another name: a letter and up to 63 letters, digits, _ or -, which is no method of every object.',
      );
    if (field._zod.optin === undefined)
      throw configError(`${path}.${name}`, 'needs a value before anyone sets one. Add .default() or .optional().');
    const described = withoutTopReference(jsonSchemaOf(field, `${path}.${name}`));
    const perUser = findPerUser(field) ?? described.perUser ?? false;
    if (typeof perUser !== 'boolean') throw configError(`${path}.${name}`, 'its perUser must be true or false.');
    // An agent that runs once for everyone has no user whose value could apply.
    return { name, schema: without(described, '$schema', 'perUser'), perUser: perUser && scope !== 'instance' };
  });
  const defaults = parseValues(schema, {});
  if ('problem' in defaults) throw configError(path, `its defaults do not pass it (${defaults.problem}). Change them.`);
  return declared;
}

export const section: ConfigSection = {
  agent: {
    fields: { output: { settings: zodObject.optional() } },
    info: (agent: Agent, { path }: AgentSource) =>
      agent.settings ? { declaredSettings: declaredSettings(agent.settings, agent, `${path}.settings`) } : {},
  },
};
