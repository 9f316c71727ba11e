// To schedules, policy and approvals, a playbook is an agent whose tools are its actions.
import { z } from 'zod';
import { prepareTool, type ReadyTool } from '../kernel/agents/config-tools.js';
import { defineTool, type Agent, type RunnableAgent } from '../kernel/agents/definitions.js';
import { SHARED_FIELDS, type Playbook } from './definitions.js';
import { LIMITS } from '../kernel/base/limits.js';

export const REVIEW = 'longwatch_review';

const subject = z.string().regex(/\S/).max(LIMITS.subjectChars);
const subjectInput = z.object({ prompt: subject.describe('What to investigate: its name or id, and nothing else') });

export function asAgent(playbook: Playbook): RunnableAgent {
  const shared = Object.fromEntries(SHARED_FIELDS.map((field) => [field, playbook[field]])) as Partial<Agent>;
  const tools = Object.fromEntries(Object.entries(playbook.actions).map(([name, { tool }]) => [name, tool]));
  const spends = playbook.budget !== undefined || Object.values(tools).some((tool) => 'agent' in tool);
  const updateBudget = spends ? (['update_budget'] as const) : [];
  // An investigation has one subject, and each event may name another.
  const batch = playbook.events?.batch ?? (typeof playbook.subject === 'function' ? 1 : undefined);
  return {
    ...shared,
    ...(playbook.events && { events: { ...playbook.events, batch } }),
    instructions: '',
    modelOptional: true,
    subAgentInput: playbook.subject === undefined ? subjectInput : undefined,
    toolPath: (name) => `actions.${name}.tool`,
    tools,
    capabilities: playbook.capabilities ?? ['cancel', 'pause_resume', ...updateBudget, 'respond_to_approval'],
  };
}

const reviewInput = z.object({ subject: z.string(), action: z.string(), reason: z.string(), believed: z.string() });

/** A review is modelled as a call that a person answers, so it gets a call's deadline, hash and single result. */
export function reviewTool({ review = {} }: Playbook): ReadyTool {
  const tool = defineTool({
    description: 'Ask a person whether the investigation may go on.',
    input: reviewInput,
    effect: 'read',
    approval: review,
    run: () => Promise.reject(new Error('a person answers a review')),
  });
  return { ...prepareTool(REVIEW, tool, REVIEW), reviewReason: 'Its investigation needs a review.' };
}
