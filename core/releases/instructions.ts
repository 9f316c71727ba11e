import { systemPrompt, type ReadyAgent } from '../kernel/agents/config.js';
import type { Release } from './releases.js';
import { LOAD_SKILL, offeredSkills } from './skills.js';

/** The system prompt under a release, for a job and for a check alike. */
export function instructionsFor(agent: ReadyAgent, { instructions, skills }: Release): string {
  const index = offeredSkills(skills).map(({ name, description }) => `- ${name}: ${description}`);
  const listing = `You have these skills. When one fits the work, read it with ${LOAD_SKILL} first.\n${index.join('\n')}`;
  return systemPrompt(agent, index.length > 0 ? `${instructions}\n\n${listing}` : instructions);
}
