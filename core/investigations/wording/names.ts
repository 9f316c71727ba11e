// What to call the parts of a playbook, from whatever an investigation has stored about them.
import { capitalize } from '../../kernel/base/text.js';
import type { Labels, Step } from '../labels.js';
import type { Report } from '../receipts.js';
import { inWords } from './phrases.js';

export interface Names {
  subject: string | undefined;
  /** A hypothesis's description, or else its name in words. */
  problem(this: void, hypothesis: string): string;
  fact(this: void, fact: string): string;
  /** The description of an action's tool, unless that only repeats its name. */
  purpose(this: void, action: string): string | undefined;
  verifies(this: void, action: string): string[];
  /** The hypothesis that an action is a remedy for. */
  mends(this: void, action: string): string | undefined;
}

export function namesIn(steps: Step[], report: Partial<Report> = {}): Names {
  function merged<Value>(pick: (labels: Labels) => Record<string, Value>, older: [string, Value][] = []) {
    return new Map([...older, ...steps.flatMap(({ labels }) => (labels ? Object.entries(pick(labels)) : []))]);
  }
  const reported = report.hypotheses?.map(({ hypothesis, description }): [string, string] => [hypothesis, description]);
  const problems = merged(({ hypotheses }) => hypotheses, reported);
  const facts = merged((labels) => labels.facts);
  const tools = merged((labels) => labels.tools);
  const verifies = merged((labels) => labels.verifies);
  const remedies = merged((labels) => labels.remedies, steps.flatMap(unlabelledRemedies));
  return {
    subject: report.subject ?? steps.at(-1)?.labels?.subject,
    problem: (name) => asPhrase(problems.get(name)) || capitalize(inWords(name)),
    fact: (name) => asPhrase(facts.get(name)) || inWords(name),
    purpose: (action) => (tools.get(action) === action ? undefined : tools.get(action)),
    verifies: (action) => verifies.get(action) ?? [],
    mends: (action) => remedies.get(action),
  };
}

/** In a step without labels, a remedy shows only in the reason for which it was passed over. */
function unlabelledRemedies({ labels, passedOver = [] }: Step): [action: string, hypothesis: string][] {
  if (labels) return [];
  return passedOver.flatMap(({ action, detail }) => {
    const hypothesis = /^it mends (\S+), which is /.exec(detail)?.[1];
    return hypothesis ? [[action, hypothesis]] : [];
  });
}

function asPhrase(description = ''): string {
  return description.replace(/\s+/g, ' ').trim().replace(/\.$/, '');
}
