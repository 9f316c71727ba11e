import { parseDocument } from 'yaml';
import { digest } from '../ids.js';
import { isRecord } from '../json.js';
import { isYamlTooDeep } from '../yaml.js';

export const SKILL_FILE = 'SKILL.md';
export const LOAD_SKILL = 'load_skill';

/** Says how to repair the agent. Only a maintenance job is given it. */
export const MAINTENANCE_SKILL = 'maintenance';

const DESCRIPTION_CHARS = 1024;
const FRONT_MATTER_CHARS = 16_384;

export interface Skill {
  name: string;
  description: string;
  /** Its `SKILL.md` after the front matter. */
  body: string;
  /** By their paths in its folder, `SKILL.md` included. */
  files: Map<string, string>;
  /** Of all its files. */
  digest: string;
}

export function readSkill(name: string, files: Map<string, string>): Skill | { problem: string } {
  const text = files.get(SKILL_FILE);
  if (text === undefined) return { problem: 'is missing' };
  const [whole, source = ''] = /^\s*---[ \t]*\r?\n([^]*?)^---[ \t]*$/my.exec(text.slice(0, FRONT_MATTER_CHARS)) ?? [];
  if (!whole) return { problem: 'must begin with front matter, between two lines of ---, that has a description' };

  const description = descriptionIn(source)?.replace(/\s+/g, ' ').trim();
  if (!description) return { problem: 'needs a description in its front matter, which says when to use the skill' };
  if (description.length > DESCRIPTION_CHARS)
    return { problem: `has a description of over ${DESCRIPTION_CHARS} characters` };
  return { name, description, body: text.slice(whole.length).trim(), files, digest: digest([...files]).slice(0, 32) };
}

/** Many a description has a colon and no quotes, which is not YAML. Its one line is then taken as it is. */
function descriptionIn(source: string): string | undefined {
  const document = isYamlTooDeep(source) ? undefined : parseDocument(source, { schema: 'failsafe' });
  if (!document || document.errors.length > 0) return /^description:[ \t]+([^|>\s].*)$/m.exec(source)?.[1];
  const value: unknown = isRecord(document.contents) ? document.get('description') : undefined;
  return typeof value === 'string' ? value : undefined;
}

/** Those that an agent's own jobs are told of. */
export function offeredSkills(skills: Map<string, Skill>): Skill[] {
  return [...skills.values()].filter(({ name }) => name !== MAINTENANCE_SKILL);
}

export function textOfSkill({ body, files }: Skill): string {
  const others = [...files.keys()].filter((path) => path !== SKILL_FILE);
  return others.length > 0
    ? `${body}\n\n[Its other files, which ${LOAD_SKILL} reads by file: ${others.join(', ')}]`
    : body;
}
