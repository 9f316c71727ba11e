import { z } from 'zod';
import { either, configError } from '../kernel/agents/config-fields.js';
import type { Agent } from '../kernel/agents/definitions.js';
import { name } from '../kernel/base/ids.js';
import type { Warning } from '../kernel/base/warnings.js';
import { INSTRUCTIONS_FILE, parseRelease, templateFile, type Release, type ReleaseFiles } from './releases.js';
import { placeholdersOf } from './templates.js';

/** A folder, several, or each skill's files by its name. A folder is a skill's, or has skills' folders below it. */
export type Skills = string | string[] | Record<string, Record<string, string>>;

const folder = z.string().min(1);
const skillFiles = z.record(
  z.string(),
  z.record(z.string(), z.string()),
  "must be a folder such as './skills', or a list of them",
);

export const releaseFields = {
  release: folder.optional(),
  templates: z.record(name, z.string().regex(/\S/, 'must not be empty'), 'must be texts by name').optional(),
  skills: either((value) => {
    if (typeof value === 'string') return folder;
    return Array.isArray(value) ? z.array(folder) : skillFiles;
  }).optional(),
};

/** Reading an agent's folders leaves its warnings under this key. It is a symbol because it is no field of the config. */
export const FOLDER_WARNINGS = Symbol('folder warnings');

export type LoadedAgent = Agent & { [FOLDER_WARNINGS]?: Warning[] };

/** The warnings about files and descriptions that were skipped or changed while the config's skills loaded. */
export function skillWarnings({ definition, release }: { definition: LoadedAgent; release: Release }): Warning[] {
  return [...(definition[FOLDER_WARNINGS] ?? []), ...[...release.skills.values()].flatMap(({ warnings }) => warnings)];
}

/** The release that a config gives an agent. A worker has read the folders that it names by now. */
export function configuredRelease(agent: Agent, path: string): Release {
  const { prompt, templates, skills = {}, release } = agent;
  if (release !== undefined || typeof skills === 'string' || Array.isArray(skills))
    throw new Error(`the folders of ${path} have not been read`);
  const clash = 'the template start has other text, and would be used in its place. Keep one of the two.';
  if (typeof prompt === 'string' && (templates?.start ?? prompt) !== prompt) throw configError(`${path}.prompt`, clash);
  const files = promptFiles(agent);
  for (const [skill, own] of Object.entries(skills))
    for (const [file, text] of Object.entries(own)) files[`skills/${skill}/${file}`] = text;

  const parsed = parseRelease(files);
  if ('problem' in parsed) throw configError(path, `${parsed.problem}. Fix that and start again.`);
  const events = parsed.templates.get('events');
  if (events !== undefined && placeholdersOf('events', events).join() !== 'events')
    throw configError(
      `${path}.templates.events`,
      'must have {{events}}, where the events go, and no other placeholder.',
    );
  return parsed;
}

/** The files of an agent's release, other than its skills. */
export function promptFiles({ instructions = '', prompt, templates }: Agent): ReleaseFiles {
  const files: ReleaseFiles = { [INSTRUCTIONS_FILE]: instructions };
  for (const [template, text] of Object.entries({ ...(typeof prompt === 'string' && { start: prompt }), ...templates }))
    files[templateFile(template)] = text;
  return files;
}
