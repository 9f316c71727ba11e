// Describes checks and scores as text, without revealing the hidden cases.
import { counted, shorten, visible } from '../kernel/base/text.js';
import { caseAsJson } from './cases.js';
import type { ReadyChecks } from './definitions.js';
import type { Scores } from '../releases/scores.js';

/** Below the limit on one tool result, so that the description can be returned as one. */
const CASES_CHARS = 20_000;
const LISTED_CHANGES = 10;

/** For the maintainer's model. Short cases stay whole, and the long ones share the remaining space. */
export function describeVisibleCases({ cases, repeats }: ReadyChecks): string {
  const shown = cases
    .filter(({ definition }) => !definition.hidden)
    .map(({ definition: { name, ...rest } }) => ({ text: caseAsJson({ name, ...rest }, () => '(a function)') }));
  let left = CASES_CHARS;
  for (const [done, each] of shown.toSorted((a, b) => a.text.length - b.text.length).entries()) {
    each.text = shorten(each.text, Math.floor(left / (shown.length - done)));
    left -= each.text.length;
  }
  const hidden = cases.length - shown.length;
  return [
    `Each case is tried ${counted(repeats, 'time')} under each release, and its results are replayed in place of the tools.`,
    shown.length > 0 ? 'The visible cases, one to a line. A line that ends in … was cut.' : 'No case is visible.',
    ...shown.map(({ text }) => text),
    hidden > 0 ? `Not shown: ${counted(hidden, 'hidden case')}, which count as much.` : 'No case is hidden.',
  ].join('\n');
}

/** For an approver. Cases that got worse come first. */
export function describeScores({ cases, hidden, hasGain, regressions }: Scores): string {
  const total = (field: 'current' | 'candidate' | 'of') => cases.reduce((sum, row) => sum + row[field], hidden[field]);
  const change = ({ current, candidate, of }: Omit<Scores['cases'][number], 'name'>) =>
    `${current} → ${candidate} of ${of}`;
  const changed = cases
    .filter(({ current, candidate }) => current !== candidate)
    .toSorted((a, b) => a.candidate - a.current - (b.candidate - b.current));
  const verdict = `${hasGain ? 'A gain' : 'No gain'}, and ${regressions > 0 ? counted(regressions, 'case') : 'no case'} got worse.`;
  return [
    `Trials passed: ${change({ current: total('current'), candidate: total('candidate'), of: total('of') })}. ${verdict}`,
    ...changed
      .slice(0, LISTED_CHANGES)
      .map((row) => `${row.candidate > row.current ? 'Better' : 'Worse'}: ${visible(row.name)}, ${change(row)}`),
    changed.length > LISTED_CHANGES && `Changed too: ${counted(changed.length - LISTED_CHANGES, 'more case')}`,
    cases.length > changed.length && `Unchanged: ${counted(cases.length - changed.length, 'case')}`,
    hidden.cases > 0 && `Hidden: ${counted(hidden.cases, 'case')}, ${change(hidden)}, ${hidden.regressions} worse`,
  ]
    .filter(Boolean)
    .join('\n');
}
