// Reads the folders that a config names for an agent's release and its skills.
import { basename, resolve } from 'node:path';
import { configError } from '../../core/kernel/agents/config-fields.js';
import type { Agent } from '../../core/kernel/agents/definitions.js';
import { LongwatchError, messageOf } from '../../core/kernel/base/errors.js';
import { promptFiles, type LoadedAgent } from '../../core/releases/config.js';
import { INSTRUCTIONS_FILE } from '../../core/releases/releases.js';
import { listFolder, readText } from './skills/disk.js';
import { readSkills } from './skills/read.js';

/** Replaces the paths in `release` and `skills` with the contents of those folders. */
export function readReleaseFolders(agent: Agent, base: string, path: string): Agent {
  const { release, ...rest } = agent;
  const folders = [agent.skills].flat();
  if (typeof release === 'string') {
    const twice = (['instructions', 'templates', 'skills'] as const).find((field) => agent[field] !== undefined);
    if (twice) throw configError(`${path}.${twice}`, 'the folder that release names has this. Keep one of the two.');
    return { ...rest, ...withConfigPath(`${path}.release`, () => readRelease(resolve(base, release), agent.prompt)) };
  }
  if (!folders.every((each) => typeof each === 'string')) return agent;
  const roots = folders.map((each) => resolve(base, each));
  return { ...agent, ...withConfigPath(`${path}.skills`, () => readSkills(roots, promptFiles(agent))) };
}

function withConfigPath<T>(path: string, read: () => T): T {
  try {
    return read();
  } catch (error) {
    throw error instanceof LongwatchError ? error : configError(path, `${messageOf(error)}. Fix that and start again.`);
  }
}

/** `prompt` is the agent's own. If it is a string, it counts towards the release's limits. */
export function readRelease(folder: string, prompt?: Agent['prompt']): LoadedAgent {
  const [file, templates, skills] = [INSTRUCTIONS_FILE, 'templates', 'skills'].map((each) => find(folder, each));
  if (!file) throw new Error(`${folder} has no ${INSTRUCTIONS_FILE}`);
  const instructions = requireText(file);
  if (!instructions.trim()) throw new Error(`${file} is empty`);
  const texts = (templates ? listFolder(templates) : []).filter((each) => /\.md$/i.test(each));
  const prompts = {
    instructions,
    templates: Object.fromEntries(texts.map((each) => [basename(each).slice(0, -3), requireText(each)])),
  };
  return { ...prompts, ...readSkills(skills ? [skills] : [], promptFiles({ ...prompts, prompt })) };
}

/** In any letter case. */
function find(folder: string, wanted: string): string | undefined {
  const found = listFolder(folder).filter((each) => basename(each).toLowerCase() === wanted.toLowerCase());
  if (found.length > 1) throw new Error(`${found.join(' and ')} differ only in letter case`);
  return found[0];
}

function requireText(file: string): string {
  const read = readText(file);
  if ('problem' in read) throw new Error(`${file} cannot be used: ${read.problem}`);
  return read.text;
}
