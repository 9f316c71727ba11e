// Reads skills into a release. What cannot be used, or does not fit, is left out with a warning.
import { basename, relative, sep } from 'node:path';
import { FOLDER_WARNINGS, type LoadedAgent } from '../../../core/releases/config.js';
import { DiskNames } from '../../../core/releases/disk-names.js';
import { problemWithPath, RELEASE_LIMITS, type ReleaseFiles } from '../../../core/releases/releases.js';
import { readSkill, SKILL_FILE } from '../../../core/releases/skills.js';
import { listSome, type Warning } from '../../../core/kernel/base/warnings.js';
import { readText, walk, type DiskFile, type Skipped } from './disk.js';
import { findSkills, isSkillFile, leftOut, type SkillFolder } from './find.js';

const NO_ROOM = `a release may have ${RELEASE_LIMITS.files} files and 4 MiB of text`;
const SPLIT_UP = 'Give this agent only the skills that it needs.';

interface OpenSkill extends SkillFolder {
  main: DiskFile;
  others: DiskFile[];
  /** What has been loaded, by path within the skill. */
  texts: Map<string, string>;
  skipped: Skipped[];
}

/** `taken` is the release's other files, which count towards its limits. */
export function readSkills(roots: string[], taken: ReleaseFiles): Pick<LoadedAgent, 'skills' | typeof FOLDER_WARNINGS> {
  const { folders, warnings } = findSkills(roots);
  const space = new ReleaseSpace(taken);

  // Every SKILL.md is loaded before any other file, so one skill's extra files cannot crowd out another skill.
  const loaded = new Set<OpenSkill>();
  const skills = folders.slice(0, RELEASE_LIMITS.skills).flatMap((folder) => openSkill(folder, warnings));
  for (const skill of skills.toSorted((a, b) => a.main.size - b.main.size)) {
    const problem = space.load(skill, skill.main, SKILL_FILE);
    if (problem === undefined) loaded.add(skill);
    else if (problem === NO_ROOM) warnings.push(leftOut({ path: skill.path, problem }, SPLIT_UP));
    else warnings.push(leftOut({ path: skill.main.path, problem }));
  }
  for (const { skill, file } of inFairOrder([...loaded])) {
    const problem = space.load(skill, file, pathWithin(skill, file.path));
    if (problem) skill.skipped.push({ path: file.path, problem });
  }

  const excess = folders.slice(RELEASE_LIMITS.skills).map(({ name }) => name);
  if (excess.length > 0)
    warnings.push({
      code: 'skill_left_out',
      message: `A release may have ${RELEASE_LIMITS.skills} skills, so these are not loaded: ${listSome(excess)}.`,
      remedy: SPLIT_UP,
    });
  const kept = skills.filter((skill) => loaded.has(skill));
  return {
    skills: Object.fromEntries(kept.map(({ name, texts }) => [name, Object.fromEntries(texts)])),
    [FOLDER_WARNINGS]: [...warnings, ...kept.flatMap(warnOfSkippedFiles)],
  };
}

function openSkill(folder: SkillFolder, warnings: Warning[]): OpenSkill[] {
  const { files, skipped } = walk(folder.path);
  const isMain = ({ path }: { path: string }) => isSkillFile(path) && pathWithin(folder, path) === basename(path);
  const main = files.find(isMain);
  if (main) return [{ ...folder, main, others: files.filter((file) => file !== main), texts: new Map(), skipped }];
  warnings.push(leftOut(skipped.find(isMain) ?? { path: folder.path, problem: `its ${SKILL_FILE} is not a file` }));
  return [];
}

function pathWithin(folder: SkillFolder, path: string): string {
  return relative(folder.path, path).replaceAll(sep, '/') || '.';
}

/**
 * Orders the skills' other files so that the skills fill the release at the same pace, and the largest skills are the
 * ones that lose files. Within a skill, Markdown comes first, and then the smaller files.
 */
function inFairOrder(skills: OpenSkill[]): { skill: OpenSkill; file: DiskFile }[] {
  const rank = ({ path }: DiskFile) => (/\.(md|markdown)$/i.test(path) ? 0 : 1);
  const files = skills.flatMap((skill) => {
    let bytes = 0;
    return skill.others
      .toSorted((a, b) => rank(a) - rank(b) || a.size - b.size)
      .map((file, at) => {
        bytes += file.size;
        return { skill, file, share: Math.max(bytes / RELEASE_LIMITS.bytes, (at + 1) / RELEASE_LIMITS.files) };
      });
  });
  return files.sort((a, b) => a.share - b.share);
}

/** Tracks how many files and bytes still fit in a release. */
class ReleaseSpace {
  readonly #names = new DiskNames();
  #files: number;
  #bytes: number;

  constructor(taken: ReleaseFiles) {
    this.#files = RELEASE_LIMITS.files - Object.keys(taken).length;
    this.#bytes = RELEASE_LIMITS.bytes - Buffer.byteLength(Object.values(taken).join(''));
  }

  /** Reads a file into its skill as `name`, or returns the reason why it cannot. */
  load(skill: OpenSkill, file: DiskFile, name: string): string | undefined {
    if (this.#files <= 0) return NO_ROOM;
    const path = `skills/${skill.name}/${name}`;
    if (problemWithPath(path))
      return `its path has a backslash, a control character, a leading dot or over ${RELEASE_LIMITS.pathBytes} bytes`;
    const read = readText(file.path);
    if ('problem' in read) return read.problem;
    const parsed = name === SKILL_FILE && readSkill(skill.name, new Map([[name, read.text]]));
    if (parsed && 'problem' in parsed) return `it ${parsed.problem}`;
    const bytes = Buffer.byteLength(read.text);
    if (bytes > this.#bytes) return NO_ROOM;
    if (skill.texts.has(name) || this.#names.add(path))
      return "its path differs from another file's only in letter case";

    this.#files--;
    this.#bytes -= bytes;
    skill.texts.set(name, read.text);
    return undefined;
  }
}

/** One warning for each cause. */
function warnOfSkippedFiles(skill: OpenSkill): Warning[] {
  return [...new Set(skill.skipped.map(({ problem }) => problem))].map((problem) => {
    const paths = skill.skipped.filter((each) => each.problem === problem).map(({ path }) => pathWithin(skill, path));
    return {
      code: 'skill_files_left_out',
      message: `The skill ${skill.name} is loaded without ${listSome(paths.sort())} (${problem}).`,
      remedy: problem === NO_ROOM ? SPLIT_UP : 'Correct that if the model needs to read them, or else remove them.',
    };
  });
}
