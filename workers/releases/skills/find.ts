// Finds the skills below the folders that a config names, and gives each a unique name.
import { realpathSync } from 'node:fs';
import { basename, dirname, relative, sep } from 'node:path';
import { findFrontMatter } from '../../../core/kernel/base/front-matter.js';
import { diskKey } from '../../../core/releases/disk-names.js';
import { readDescription } from '../../../core/releases/skill-description.js';
import { MAINTENANCE_SKILL, SKILL_FILE } from '../../../core/releases/skills.js';
import type { Warning } from '../../../core/kernel/base/warnings.js';
import { listFolder, readText, walk, type Skipped, type Walk } from './disk.js';

export interface SkillFolder {
  name: string;
  path: string;
}

export function isSkillFile(path: string): boolean {
  return basename(path).toLowerCase() === SKILL_FILE.toLowerCase();
}

export function leftOut({ path, problem }: Skipped, remedy = 'Correct that, or remove it.'): Warning {
  return { code: 'skill_left_out', message: `${shown(path)} is not loaded as a skill: ${problem}.`, remedy };
}

function shown(path: string): string {
  const nearby = relative('.', path);
  return nearby === '' || nearby.startsWith('..') ? path : nearby;
}

export function findSkills(roots: string[]): { folders: SkillFolder[]; warnings: Warning[] } {
  const warnings: Warning[] = [];
  const paths = roots.flatMap((root) => {
    // This throws if the root cannot be listed: that is a mistake in the config, not in one skill.
    if (listFolder(root).some(isSkillFile)) return [root];
    const found = walk(root, (entries) => entries.some(isSkillFile));
    warnings.push(...findStrays(root, found));
    return found.stops;
  });

  // The same skill may be reached twice, through a link or through two roots.
  const unique = new Map<string, string>();
  for (const path of paths) {
    const identity = `${realpathSync(path)}\0${basename(path)}`;
    if (!unique.has(identity)) unique.set(identity, path);
  }
  const named = nameSkills([...unique.values()]);
  return { folders: named.folders, warnings: [...warnings, ...named.warnings] };
}

/** Warns of files and folders beside the skills that may have been meant as skills. */
function findStrays(root: string, { files, folders, stops, skipped }: Walk): Warning[] {
  const categories = new Set([root, ...folders.filter((each) => stops.some((stop) => stop.startsWith(each + sep)))]);
  const isBesideSkills = (path: string) => path !== root && categories.has(dirname(path));
  const problem = `neither it nor a folder below it has a ${SKILL_FILE}`;
  const remedy = `Give each skill a folder with a ${SKILL_FILE}. A hidden folder is read only if the config names it.`;
  const empty = stops.length === 0 ? [root] : folders.filter((each) => isBesideSkills(each) && !categories.has(each));
  const loose = files.filter(({ path }) => isBesideSkills(path) && looksLikeSkill(path));
  return [
    ...empty.map((path) => leftOut({ path, problem }, remedy)),
    ...loose.map(({ path }) =>
      leftOut({ path, problem: 'it is not a folder' }, `Make it a folder with a ${SKILL_FILE}.`),
    ),
    ...skipped.map((each) => leftOut(each)),
  ];
}

/** True for a skill archive, or Markdown with a description in its front matter. False for a README or a licence. */
function looksLikeSkill(file: string): boolean {
  if (!/\.md$/i.test(file)) return /\.(skill|zip)$/i.test(file);
  const read = readText(file);
  return 'text' in read && readDescription(findFrontMatter(read.text)?.source ?? '').text !== '';
}

/** A skill takes its folder's name. If an earlier skill has that name, the parent folder's name is put in front. */
function nameSkills(paths: string[]): { folders: SkillFolder[]; warnings: Warning[] } {
  const owners = new Map<string, string>();
  for (const path of paths.toReversed()) owners.set(diskKey(basename(path)), path);

  const folders: SkillFolder[] = [];
  const warnings: Warning[] = [];
  for (const path of paths) {
    const owner = owners.get(diskKey(basename(path))) ?? path;
    const name = owner === path ? basename(path) : `${basename(dirname(path)).replace(/^\.+/, '')}-${basename(path)}`;
    const [problem, remedy] = [`${shown(owner)} has the same name`, 'Rename one of the two folders.'];
    if (owner !== path) {
      // A renamed maintenance skill would be offered to the agent itself, which must not see it.
      if (owners.has(diskKey(name)) || basename(path) === MAINTENANCE_SKILL) {
        warnings.push(leftOut({ path, problem }, remedy));
        continue;
      }
      owners.set(diskKey(name), path);
      warnings.push({ code: 'skill_renamed', message: `${shown(path)} is loaded as ${name}: ${problem}.`, remedy });
    }
    folders.push({ name, path });
  }
  return { folders, warnings };
}
