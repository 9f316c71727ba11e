// Reads the folders that a config names for an agent's release and its skills.
import { readdirSync, readFileSync, statSync } from 'node:fs';
import { basename, join, resolve } from 'node:path';
import { wrong } from '../core/config-fields.js';
import type { Agent, Config } from '../core/definitions.js';
import { LongwatchError, messageOf } from '../core/errors.js';
import { isRecord } from '../core/json.js';
import { INSTRUCTIONS_FILE, RELEASE_LIMITS, type ReleaseFiles } from '../core/releases/releases.js';
import { SKILL_FILE } from '../core/releases/skills.js';
import { decodeText } from '../core/text.js';
import { readChecks } from './check-files.js';

const MAX_DEPTH = 8;

/** The config with what its folders hold in their place. What is not as it should be is left for the config's own check. */
export function readFolders(config: Config, base: string): Config {
  if (!isRecord(config) || !isRecord(config.agents)) return config;
  const agents = Object.entries(config.agents).map(([id, agent]) => [
    id,
    isRecord(agent) ? readAgent(agent as Agent, base, `agents.${id}`) : agent,
  ]);
  return { ...config, agents: Object.fromEntries(agents) as Config['agents'] };
}

function readAgent(given: Agent, base: string, path: string): Agent {
  const agent =
    given.checks === undefined ? given : { ...given, checks: readChecks(given.checks, base, `${path}.checks`) };
  const { release, ...rest } = agent;
  const folders = [agent.skills].flat();
  if (typeof release === 'string') {
    const twice = (['instructions', 'templates', 'skills'] as const).find((field) => agent[field] !== undefined);
    if (twice) throw wrong(`${path}.${twice}`, 'the folder that release names has this. Keep one of the two.');
    return { ...rest, ...reading(`${path}.release`, () => readRelease(resolve(base, release))) };
  }
  if (!folders.every((each) => typeof each === 'string')) return agent;
  return { ...agent, skills: reading(`${path}.skills`, () => readSkills(folders.map((each) => resolve(base, each)))) };
}

function reading<T>(path: string, read: () => T): T {
  try {
    return read();
  } catch (error) {
    throw error instanceof LongwatchError ? error : wrong(path, `${messageOf(error)}. Mend that and start again.`);
  }
}

export function readRelease(folder: string): Required<Pick<Agent, 'instructions' | 'templates' | 'skills'>> {
  const [file, templates, skills] = [INSTRUCTIONS_FILE, 'templates', 'skills'].map((each) => find(folder, each));
  if (!file) throw new Error(`${folder} has no ${INSTRUCTIONS_FILE}`);
  if (!readText(file).trim()) throw new Error(`${file} is empty`);
  const texts = (templates ? list(templates) : []).filter((each) => /\.md$/i.test(each));
  return {
    instructions: readText(file),
    templates: Object.fromEntries(texts.map((each) => [basename(each).slice(0, -3), readText(each)])),
    skills: readSkills(skills ? [skills] : []),
  };
}

function readSkills(folders: string[]): Record<string, ReleaseFiles> {
  const skills = new Map<string, ReleaseFiles>();
  const isFolder = (path: string) => statSync(path).isDirectory();
  for (const folder of folders.flatMap((each) => (find(each, SKILL_FILE) ? each : list(each).filter(isFolder)))) {
    const main = find(folder, SKILL_FILE);
    if (!main) throw new Error(`${folder} has no ${SKILL_FILE}`);
    if (skills.has(basename(folder))) throw new Error(`two skills are named ${basename(folder)}`);
    const others = filesBelow(folder, 0, { left: RELEASE_LIMITS.files }).flatMap((file): [string, string][] => {
      const text = file === main ? undefined : textIfAny(file);
      return text === undefined ? [] : [[file.slice(folder.length + 1), text]];
    });
    skills.set(basename(folder), Object.fromEntries([[SKILL_FILE, readText(main)], ...others]));
  }
  return Object.fromEntries(skills);
}

function filesBelow(folder: string, depth: number, room: { left: number }): string[] {
  if (depth > MAX_DEPTH) throw new Error(`${folder} is more than ${MAX_DEPTH} folders deep in its skill`);
  return list(folder).flatMap((path) => {
    if (--room.left < 0) throw new Error(`a release may have ${RELEASE_LIMITS.files} files, and ${folder} has more`);
    return statSync(path).isDirectory() ? filesBelow(path, depth + 1, room) : path;
  });
}

function list(folder: string): string[] {
  const names = readdirSync(folder).filter((each) => !each.startsWith('.') && each !== 'node_modules');
  return names.sort().map((each) => join(folder, each));
}

/** In any letter case. */
function find(folder: string, wanted: string): string | undefined {
  const found = list(folder).filter((each) => basename(each).toLowerCase() === wanted.toLowerCase());
  if (found.length > 1) throw new Error(`${found.join(' and ')} differ only in letter case`);
  return found[0];
}

/** Undefined for a file that is not text, such as a skill's picture. Line ends are made alike, so a checkout on any system has one id. */
function textIfAny(file: string): string | undefined {
  const stats = statSync(file);
  if (!stats.isFile() || stats.size > RELEASE_LIMITS.bytes) return undefined;
  const bytes = readFileSync(file);
  try {
    const text = decodeText(bytes);
    return text.includes('\0') ? undefined : text.replace(/\r\n?/g, '\n');
  } catch {
    return undefined;
  }
}

function readText(file: string): string {
  const text = textIfAny(file);
  if (text === undefined) throw new Error(`${file} is not a file of UTF-8 text of up to 4 MiB`);
  return text;
}
