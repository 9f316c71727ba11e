import { RULES, type Violation } from './judge.js';
import { ofType, type Entry } from './ledger.js';

const SHOWN = 20;

function tally(names: string[]): string {
  const counts = [...new Set(names)].toSorted().map((name) => `${name} ${names.filter((n) => n === name).length}`);
  return names.length === 0 ? '0' : `${names.length} (${counts.join(', ')})`;
}

export function report(entries: Entry[], violations: Violation[], setbacks: Map<string, number>): string {
  const commands = ofType(entries, 'sent').map(({ command }) => command);
  const answers = (to: string) =>
    commands.flatMap((each) =>
      each.kind === 'answer' && each.to === to ? (each.approves ? 'approved' : 'denied') : [],
    );
  const writes = ofType(entries, 'began').filter(({ effect }) => effect === 'write');
  const written = new Set(writes.map(({ op }) => op));
  const outcomes = ofType(entries, 'outcome');
  const exits = ofType(entries, 'exited');
  const crashes = exits.filter(({ how }) => !how.startsWith('did not start'));
  const counts = {
    Jobs: tally(ofType(entries, 'ended').map(({ status }) => status)),
    'Retried by the operator': tally(ofType(entries, 'retried').map(({ code }) => code)),
    Faults: tally(ofType(entries, 'fault').map(({ kind }) => kind)),
    Writes: `${written.size}, started ${writes.length} times`,
    Approvals: tally(answers('tool_call')),
    'Unknown outcomes': tally(answers('unknown_outcome')),
    Reconciles: tally(ofType(entries, 'reconciled').map(({ found }) => (found ? 'found' : 'not found'))),
    Interventions: tally(commands.flatMap(({ kind }) => (kind === 'answer' ? [] : kind))),
    Outcomes: tally(outcomes.flatMap(({ outcome, code }) => (outcome === 'pending' ? [] : (code ?? outcome)))),
    'Pending at first (202)': outcomes.filter(({ outcome }) => outcome === 'pending').length,
    Events: tally(ofType(entries, 'event_ended').map(({ status }) => status)),
    'Scheduled passes': [...written].filter((op) => op.startsWith('tick-')).length,
    'Requests sent again': [...setbacks].map(([why, count]) => `${why}: ${count}`).join(', ') || 0,
    'Restarts that failed': exits.length - crashes.length,
    'Unplanned exits': crashes.length,
  };
  const verdicts = Object.entries(RULES).flatMap(([rule, text]) => {
    const broken = violations.filter((each) => each.rule === rule);
    if (broken.length === 0) return `held    ${text}`;
    return [`BROKEN  ${text} (${broken.length})`, ...broken.slice(0, SHOWN).map(({ what }) => `          ${what}`)];
  });
  return [
    ...Object.entries(counts).map(([name, count]) => `${name.padEnd(25)}${count}`),
    ...crashes.slice(0, SHOWN).map(({ process, how }) => `  ${process} ${how}`),
    '',
    ...verdicts,
  ].join('\n');
}
