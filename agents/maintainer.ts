import { ATTEMPT_TOOLS } from '../core/maintenance/attempts/config.js';
import { defineAgent, type Agent } from '../core/kernel/agents/definitions.js';
import type { Maintains } from '../core/maintenance/config.js';

const { write, check, activate } = ATTEMPT_TOOLS;

const INSTRUCTIONS = `You repair another AI agent by changing its words: its instructions, templates and skills. You are given one case, with its evidence.
Write a candidate with ${write}. Then call ${check}, which compares it with the active release, also on cases that you cannot see. If it passes, call ${activate}.
If it does not pass, improve it or stop. Changing nothing is a good result when you are not sure. End with a sentence or two on what you found.`;

type Passed = 'model' | 'modelSettings' | 'modelRetries' | 'passes' | 'dailyBudget' | 'group';

export interface MaintainerOptions extends Pick<Agent, Passed>, Maintains {
  /** The maintainer's system prompt. @default the built-in prompt */
  instructions?: string;
  /** When to look for cases that are ready. @default { every: '15m' } */
  schedule?: Agent['schedule'];
  /** Limits for one attempt, which fails when they are spent. @default { maxTurns: 10 } */
  budget?: Agent['budget'];
}

/** Makes one attempt at a time on each user's ready cases. While there is none, it costs nothing. */
export function maintainer({ agents, toolTimeout, briefing, ...options }: MaintainerOptions = {}): Agent {
  return defineAgent({
    description: "Repairs other agents' instructions, through checks and an admin's approval.",
    ...options,
    instructions: options.instructions ?? INSTRUCTIONS,
    maintains: { agents, toolTimeout, briefing },
    schedule: options.schedule ?? { every: '15m' },
    budget: { ...options.budget, maxTurns: options.budget?.maxTurns ?? 10 },
    onBudgetSpent: 'stop',
    // The job belongs to a user, who must not be able to raise its budget or send it instructions.
    capabilities: ['cancel', 'pause_resume', 'respond_to_approval'],
  });
}
