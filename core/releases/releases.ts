// A release is an agent's instructions, templates and skills, as files. It never holds tools, rules, budgets or checks.
import { digest, name } from '../kernel/base/ids.js';
import { shorten } from '../kernel/base/text.js';
import { DiskNames } from './disk-names.js';
import { readSkill, SKILL_FILE, type Skill } from './skills.js';

export const INSTRUCTIONS_FILE = 'instructions.md';

export const RELEASE_LIMITS = { files: 500, bytes: 4 * 1024 * 1024, pathBytes: 255, skills: 100 } as const;

/** Text by path: `instructions.md`, `templates/<name>.md` and `skills/<name>/…`. */
export type ReleaseFiles = Record<string, string>;

export interface Release {
  id: string;
  files: ReleaseFiles;
  instructions: string;
  templates: Map<string, string>;
  skills: Map<string, Skill>;
}

/** The id is a hash of the files, so equal releases always have the same id. */
export function releaseId(files: ReleaseFiles): string {
  return `rel_${digest(files).slice(0, 20)}`;
}

export function templateFile(template: string): string {
  return `templates/${template}.md`;
}

/** Every file must be exportable to a repository on any system, and importable again unchanged. */
export function problemWithPath(path: string): string | undefined {
  const [top, first = '', ...rest] = path.split('/');
  const isName = (text: string) => name.safeParse(text).success;
  const isPlain = (part: string) => /^[^.\\\p{Cc}\p{Cs}][^\\\p{Cc}\p{Cs}]*$/u.test(part);
  const isTemplate = top === 'templates' && rest.length === 0 && first.endsWith('.md') && isName(first.slice(0, -3));
  const isOfSkill = top === 'skills' && rest.length > 0 && [first, ...rest].every(isPlain);
  if (Buffer.byteLength(path) > RELEASE_LIMITS.pathBytes) return `a path may have ${RELEASE_LIMITS.pathBytes} bytes`;
  if (path === INSTRUCTIONS_FILE || isTemplate || isOfSkill) return undefined;
  return `${JSON.stringify(shorten(path, 200))} is not ${INSTRUCTIONS_FILE}, templates/<name>.md or skills/<name>/<file>`;
}

export function parseRelease(files: ReleaseFiles): Release | { problem: string } {
  const paths = Object.keys(files).sort();
  const problem = paths.map(problemWithPath).find(Boolean) ?? problemWithWhole(files, paths);
  if (problem) return { problem };

  const templates = new Map<string, string>();
  const folders = new Map<string, Map<string, string>>();
  for (const path of paths) {
    const [top, first = '', ...rest] = path.split('/');
    const text = files[path] ?? '';
    if (top === 'templates') templates.set(first.slice(0, -3), text);
    if (top === 'skills')
      folders.set(first, (folders.get(first) ?? new Map<string, string>()).set(rest.join('/'), text));
  }
  if (folders.size > RELEASE_LIMITS.skills) return { problem: `a release may have ${RELEASE_LIMITS.skills} skills` };

  const skills = new Map<string, Skill>();
  for (const [folder, own] of folders) {
    const skill = readSkill(folder, own);
    if ('problem' in skill) return { problem: `skills/${folder}/${SKILL_FILE} ${skill.problem}` };
    skills.set(folder, skill);
  }
  return { id: releaseId(files), files, instructions: files[INSTRUCTIONS_FILE] ?? '', templates, skills };
}

function problemWithWhole(files: ReleaseFiles, paths: string[]): string | undefined {
  if (!paths.includes(INSTRUCTIONS_FILE)) return `${INSTRUCTIONS_FILE} is missing`;
  if (paths.length > RELEASE_LIMITS.files) return `a release may have ${RELEASE_LIMITS.files} files`;
  if (Buffer.byteLength(Object.values(files).join('')) > RELEASE_LIMITS.bytes)
    return 'a release may have 4 MiB of text';

  const names = new DiskNames();
  return paths.map((path) => names.add(path)).find(Boolean);
}
