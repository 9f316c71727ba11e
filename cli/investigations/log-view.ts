import type { Belief, Receipt } from '../../core/investigations/receipts.js';
import { percent } from '../../core/investigations/reports.js';
import { shorten, toJson } from '../../core/kernel/base/text.js';
import { duration } from '../kernel/base/output.js';
import type { LogFormatter } from '../kernel/jobs/views.js';

const LABEL_WIDTH = 12;

/** Formats an investigation's steps. An action that is passed over for the same reason as last time shows "as before". */
export const stepFormatter: LogFormatter = () => {
  const lastReasons = new Map<string, string>();
  return (entry) => {
    if (entry.type !== 'step') return undefined;
    const { passedOver = [] } = entry;
    const reasons = passedOver.map(({ action, detail }): [string, string] => [
      action,
      lastReasons.get(action) === detail ? 'as before' : detail,
    ]);
    for (const { action, detail } of passedOver) lastReasons.set(action, detail);
    const lines = grouped(reasons).map(([why, names]) => `${names}: ${why}`);
    return [`step ${entry.step}`, describeStep(entry, lines)];
  };
};

function describeStep(receipt: Receipt, passedOver: string[]): string {
  const { evidence, expired, beliefs, verification } = receipt;
  const cites = verification?.cites.length ? ` (${verification.cites.join(', ')})` : '';
  // A planning step follows each result at once and shows the same beliefs, so they are not printed twice.
  const showsBeliefs = receipt.command.type !== 'replan' && receipt.command.type !== 'collect_active_evidence';
  const sections: [string, string[]][] = [
    ['saw', evidence.map(({ id, fact, value }) => `${id} ${fact} = ${shorten(toJson(value), 120)}`)],
    ['expired', expired.length > 0 ? [expired.join(', ')] : []],
    [verification?.stage ?? '', verification ? [`${verification.outcome}: ${verification.why}${cites}`] : []],
    ['believed', showsBeliefs ? describeBeliefs(beliefs) : []],
    ['passed over', passedOver],
  ];
  const lines = sections.flatMap(([label, items]) =>
    items.map((item, at) => `${(at === 0 ? label : '').padEnd(LABEL_WIDTH)}${item}`),
  );
  return [describeDecision(receipt), ...lines].join('\n');
}

function describeDecision({ command, why, directive }: Receipt): string {
  const rule = directive?.rule ? ` (rule ${directive.rule})` : '';
  const wait = 'waitMs' in command && command.waitMs >= 1000 ? ` in ${duration(command.waitMs)}` : '';
  switch (command.type) {
    case 'execute':
      return `chose ${command.action}: ${why}`;
    case 'collect_active_evidence':
      return `probes with ${command.action}${wait} ${why}${rule}`;
    case 'replan':
      return `${why}; plans again${wait}${rule}`;
    case 'await_review':
      return `asks for a review${rule}: ${why}`;
    case 'complete':
      return `completes${rule}: ${why}`;
    case 'halt':
      return `halts (${command.stop})${rule}: ${why}`;
    default:
      // From a newer server.
      return why;
  }
}

function describeBeliefs(beliefs: Belief[]): string[] {
  const open = beliefs.filter(({ standing }) => standing === 'open').sort((a, b) => b.confidence - a.confidence);
  const others = beliefs.filter(({ standing }) => standing !== 'open' && standing !== 'dormant');
  return [
    ...open.map(({ hypothesis, confidence, signs }) => {
      const grounds = signs.map(({ sign, seen }) => (seen ? sign : `no ${sign}`)).join(', ');
      return `${percent(confidence).padStart(4)} ${hypothesis}${grounds && `, from ${grounds}`}`;
    }),
    ...grouped(others.map(({ hypothesis, standing }) => [hypothesis, standing])).map(
      ([how, names]) => `${how}: ${names}`,
    ),
  ];
}

/** Groups the names by their text, as pairs of a text and its names. */
function grouped(pairs: [name: string, text: string][]): [string, string][] {
  const names = new Map<string, string>();
  for (const [name, text] of pairs) names.set(text, names.has(text) ? `${names.get(text)}, ${name}` : name);
  return [...names];
}
