import { z } from 'zod';
import { configError } from '../kernel/agents/config-fields.js';
import type { AgentSource, ConfigSection } from '../kernel/agents/config-section.js';
import { jsonSchemaOf } from '../kernel/agents/config-tools.js';
import type { Agent } from '../kernel/agents/definitions.js';
import { without } from '../kernel/base/json-schema.js';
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
    const described = jsonSchemaOf(field, `${path}.${name}`);
    const perUser = described.perUser ?? field.meta()?.perUser ?? false;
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
