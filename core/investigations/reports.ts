import { assess } from './beliefs.js';
import { latestOf, valuesOf } from './knowledge.js';
import type { ReadyPlaybook } from './playbooks.js';
import type { Report, Stop } from './receipts.js';
import type { State } from './state.js';
import { percent, whyStopped } from './wording/phrases.js';

/** It calls the playbook's `summarize`, and so may throw. */
export function reportOn(playbook: ReadyPlaybook, state: State, stop: Stop): Report {
  const { subject, knowledge, runs, spent } = state;
  const hypotheses = [...assess(playbook, knowledge).beliefs.values()].map(({ hypothesis, standing, confidence }) => ({
    hypothesis,
    description: playbook.hypotheses.get(hypothesis)?.description ?? '',
    standing,
    confidence,
  }));
  const facts = valuesOf(latestOf(knowledge.evidence));
  const actions = Object.fromEntries(runs.map(({ action, outcome }) => [action, outcome]));
  const found = { subject, stop, hypotheses, facts, actions, spent };
  const summary: unknown =
    playbook.definition.summarize?.(structuredClone(found), { settings: playbook.settings }) ?? summarize(found);
  if (summary instanceof Promise) summary.catch(() => {});
  if (typeof summary !== 'string' || !summary.trim()) throw new Error('it must give a text, and not a promise');
  return { summary, ...found };
}

function summarize({ stop, hypotheses }: Omit<Report, 'summary'>): string {
  const lines = hypotheses.flatMap(({ description, standing, confidence }) => {
    if (standing === 'open') return `Not settled, at ${percent(confidence)}: ${description}`;
    if (standing === 'confirmed') return `Confirmed: ${description}`;
    return standing === 'mended' ? `Mended: ${description}` : [];
  });
  const ending = stop === 'objective_complete' ? [] : [`It stopped because ${whyStopped(stop)}.`];
  return [...(lines.length > 0 ? lines : ['Nothing was confirmed.']), ...ending].join('\n');
}
