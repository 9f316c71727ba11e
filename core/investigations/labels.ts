// The playbook's own words are logged with each step, so that the log can be read after the playbook has changed or gone.
import { z } from 'zod';
import { shorten } from '../kernel/base/text.js';
import type { ReadyPlaybook } from './playbooks.js';
import type { Receipt } from './receipts.js';

const MAX_CHARS = 200;

const descriptions = z.record(z.string(), z.string());

export const labelsSchema = z.object({
  subject: z.string(),
  hypotheses: descriptions,
  facts: descriptions.describe("Those of this step's evidence whose schemas have a description"),
  tools: descriptions.describe('By action, for the one that this step chose'),
  verifies: z.record(z.string(), z.array(z.string())).describe('By action, for those that this step names'),
  remedies: descriptions.describe('The hypothesis that each remedy mends'),
});
export type Labels = z.infer<typeof labelsSchema>;

/** A step as the log has it. Older builds logged no labels. */
export type Step = Receipt & { labels?: Labels };

export function labelsFor(playbook: ReadyPlaybook, subject: string, receipt: Receipt): Labels {
  const { command, verification, evidence } = receipt;
  const actions = [...playbook.actions.values()];
  const chosen = actions.filter(({ name }) => 'action' in command && name === command.action);
  const named = actions.filter((action) => chosen.includes(action) || action.name === verification?.action);
  return {
    subject,
    hypotheses: described([...playbook.hypotheses.values()].map(({ name, description }) => [name, description])),
    facts: described(evidence.map(({ fact }) => [fact, playbook.definition.facts[fact]?.description])),
    tools: described(chosen.map(({ name, definition }) => [name, definition.tool.description])),
    verifies: Object.fromEntries(named.map(({ name, verifies }) => [name, verifies])),
    // A read can show that a fault has gone, but it fixes nothing.
    remedies: Object.fromEntries(
      actions.flatMap(({ name, mends, isRead }) => (mends && !isRead ? [[name, mends]] : [])),
    ),
  };
}

function described(pairs: [name: string, text: string | undefined][]): Record<string, string> {
  return Object.fromEntries(
    pairs.flatMap(([name, text]) => (text?.trim() ? [[name, shorten(text, MAX_CHARS).toWellFormed()]] : [])),
  );
}
