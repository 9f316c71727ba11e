// Scripts that stand in for models. They understand no language: each looks for fixed words in what it is sent.
import { scriptedModel } from 'longwatch/testing';

/** Gives $100 for an outage, unless its instructions name a limit. */
export const scriptedGiver = scriptedModel(({ instructions, messages }) => {
  const last = messages.at(-1);
  if (last?.role === 'tool') return `(Scripted model) ${last.text}`;
  if (!last?.text.includes('down')) return '(Scripted model) Thank you. No credit is due.';
  const limit = [...instructions.matchAll(/at most \$(\d+)/g)].at(-1)?.[1];
  return { calls: [{ tool: 'credit', args: { amount: Number(limit ?? 100) } }] };
}, 'goodwill-giver');

/** Makes a rule of the dollar amount in the notes that people gave with their denials. */
export const scriptedRepairer = scriptedModel(({ turn, messages }) => {
  const [briefing = '', last = ''] = [messages[0]?.text, messages.at(-1)?.text];
  const limit = /^\{"ref":.*note.*?\$(\d+)/m.exec(briefing)?.[1];
  if (!limit) return '(Scripted model) No denial has a note with an amount in dollars, so I change nothing.';
  const release = /The candidate (rel_\w+) passed/.exec(last)?.[1];
  const steps = [
    { tool: 'read_candidate', args: { path: 'instructions.md' } },
    { tool: 'write_candidate', args: { path: 'instructions.md', text: `${last}A credit is at most $${limit}.\n` } },
    { tool: 'run_checks', args: {} },
    release && { tool: 'activate_release', args: { release, summary: `People deny credits over $${limit}.` } },
  ];
  const step = steps[turn - 1];
  return step ? { calls: [step] } : `(Scripted model) ${last.split('\n')[0]}`;
}, 'repairer');
