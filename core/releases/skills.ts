import { findFrontMatter } from '../kernel/base/front-matter.js';
import { digest } from '../kernel/base/ids.js';
import { shorten } from '../kernel/base/text.js';
import type { Warning } from '../kernel/base/warnings.js';
import { openingOf, readDescription } from './skill-description.js';

export const SKILL_FILE = 'SKILL.md';
export const LOAD_SKILL = 'load_skill';

/** Says how to repair the agent. Only a maintenance job is given it. */
export const MAINTENANCE_SKILL = 'maintenance';

const DESCRIPTION_CHARS = 1024;

export interface Skill {
  name: string;
  description: string;
  /** Its `SKILL.md` after the front matter. */
  body: string;
  /** By their paths in its folder, `SKILL.md` included. */
  files: Map<string, string>;
  /** A hash of all its files. */
  digest: string;
  /** Not empty if `description` differs from what the author wrote. */
  warnings: Warning[];
}

export function readSkill(name: string, files: Map<string, string>): Skill | { problem: string } {
  const text = files.get(SKILL_FILE);
  if (text === undefined) return { problem: 'is missing' };
  const frontMatter = findFrontMatter(text);
  const body = text.slice(frontMatter?.end).trim();
  const written = readDescription(frontMatter?.source ?? '');
  const description = oneLine(written.text) || oneLine(openingOf(body));
  if (!description) return { problem: 'has no description and no text' };

  const warnings: Warning[] = [];
  if (!written.text.trim())
    warnings.push({
      code: 'skill_description_missing',
      message: `The skill ${name} has no description, so the prompt lists it with its first paragraph.`,
      remedy: `Begin its ${SKILL_FILE} with front matter, between two lines of ---, that has a description.`,
    });
  else if (description.length > DESCRIPTION_CHARS)
    warnings.push({
      code: 'skill_description_shortened',
      message: `The description of the skill ${name} has ${description.length} characters, and the prompt shows the first ${DESCRIPTION_CHARS}.`,
      remedy: 'Shorten it, or put what matters first.',
    });
  else if (written.isEndUncertain)
    warnings.push({
      code: 'skill_description_shortened',
      message: `The description of the skill ${name} is not valid YAML, and was read up to "${description.slice(-40).toWellFormed()}".`,
      remedy: 'Write `description: >`, and indent every line of it.',
    });
  const hash = digest([...files]).slice(0, 32);
  return { name, description: shorten(description, DESCRIPTION_CHARS), body, files, digest: hash, warnings };
}

function oneLine(text: string): string {
  return text.replace(/\s+/g, ' ').trim();
}

/** The skills that are listed in the agent's own prompt. */
export function offeredSkills(skills: Map<string, Skill>): Skill[] {
  return [...skills.values()].filter(({ name }) => name !== MAINTENANCE_SKILL);
}

export function textOfSkill({ body, files }: Skill): string {
  const others = [...files.keys()].filter((path) => path !== SKILL_FILE);
  if (others.length === 0) return body;
  return `${body}\n\n[Its other files, which ${LOAD_SKILL} reads by file: ${others.join(', ')}]`;
}
