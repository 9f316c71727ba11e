import { z } from 'zod';
import { prepareTool, type ReadyTool } from '../kernel/agents/config-tools.js';
import { defineTool } from '../kernel/agents/definitions.js';
import type { Release } from './releases.js';
import { LOAD_SKILL, offeredSkills, textOfSkill } from './skills.js';

const made = new WeakMap<Release, ReadyTool[]>();

/** None for a release without skills. It reads only the release, so a check may run it. */
export function skillTools(release: Release): ReadyTool[] {
  const tools = made.get(release) ?? (offeredSkills(release.skills).length > 0 ? [skillTool(release)] : []);
  made.set(release, tools);
  return tools;
}

function skillTool({ skills }: Release): ReadyTool {
  const offered = new Map(offeredSkills(skills).map((skill) => [skill.name, skill]));
  // The skill's digest is added to the arguments, so an approval does not carry over to a changed text.
  const input = z
    .object({
      name: z.string(),
      file: z.string().optional().describe('One of its other files, in place of the skill itself'),
    })
    .transform((args, context) => {
      const skill = offered.get(args.name);
      if (!skill)
        context.addIssue({ code: 'custom', path: ['name'], message: `choose from ${[...offered.keys()].join(', ')}` });
      return { ...args, content: skill?.digest ?? '' };
    });
  const read = ({ name, file, content }: z.output<typeof input>) => {
    const skill = offered.get(name);
    if (skill?.digest !== content) throw new Error(`${name} has changed since this call was made. Load it again.`);
    const text = file === undefined ? textOfSkill(skill) : skill.files.get(file);
    if (text === undefined) throw new Error(`${name} has no such file. It has ${[...skill.files.keys()].join(', ')}.`);
    return text;
  };
  const tool = defineTool({ description: 'Read one of your skills.', input, effect: 'read', run: read, preview: read });
  return prepareTool(LOAD_SKILL, tool, LOAD_SKILL);
}
