import { outputInstructions } from '../kernel/turns/answers.js';
import { responsibilityOf } from '../maintenance/cases/cases.js';
import type { ReadyAgent } from '../kernel/agents/config.js';
import type { Release } from './releases.js';
import { LOAD_SKILL, offeredSkills } from './skills.js';

/** The system prompt under a release, for a job and for a check alike. No release can take away what follows its own words. */
export function instructionsFor({ info, output }: ReadyAgent, { instructions, skills }: Release): string {
  const index = offeredSkills(skills).map(({ name, description }) => `- ${name}: ${description}`);
  const additions = [
    index.length > 0 &&
      `You have these skills. When one fits the work, read it with ${LOAD_SKILL} first.\n${index.join('\n')}`,
    info.maintenance && responsibilityOf(info.maintenance),
    output && outputInstructions(output),
  ];
  return [instructions, ...additions.filter(Boolean)].join('\n\n');
}
