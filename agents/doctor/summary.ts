import type { Report } from '../../core/investigations/receipts.js';
import { counted } from '../../core/kernel/base/text.js';
import { accessOf, factsOf } from './facts.js';
import type { Fault } from './fault.js';
import type { Survey } from './survey.js';
import type { RemedyResult } from './remedy-tool.js';

type Outcome = Omit<Report, 'summary'>;

export function standingOf(fault: Fault, report: Outcome) {
  return report.hypotheses.find(({ hypothesis }) => hypothesis === fault.name)?.standing;
}

export function isFound(fault: Fault, report: Outcome): boolean {
  const standing = standingOf(fault, report);
  return standing === 'confirmed' || standing === 'mended';
}

/** Its remedy was denied, by a person or a rule, or nobody answered. */
export function wasRefused(fault: Fault, report: Outcome): boolean {
  const { remedyResult } = factsOf(fault, report.facts);
  return !!fault.remedy && report.actions[fault.remedy.name] === 'blocked' && !remedyResult;
}

/** The report as text. Its first line is also used as a notification's title. */
export function summarize(faults: Fault[], report: Outcome): string {
  const access = accessOf(report.facts);
  if (access?.status === 'failed') return `Could not examine ${report.subject}: ${access.error}.`;
  const found = faults.filter((fault) => isFound(fault, report));
  const gaps = listGaps(faults, report);
  if (found.length === 0 && gaps.length === 0) {
    return `${report.subject} is healthy.\nChecked for: ${faults.map(({ title }) => title).join(', ')}.`;
  }
  const names = found.map((fault) => `${fault.title}${standingOf(fault, report) === 'mended' ? ' (mended)' : ''}`);
  const { subject } = report;
  const headline =
    found.length > 0 ? `Found at ${subject}: ${names.join(', ')}.` : `Could not check everything at ${subject}.`;
  return [headline, ...found.flatMap((fault) => describeFault(fault, report)), ...gaps].join('\n');
}

function listGaps(faults: Fault[], report: Outcome): string[] {
  const notRun = accessOf(report.facts)?.error ?? 'the check was not run to its end';
  const byReason = new Map<string, string[]>();
  for (const fault of faults) {
    const isSettled = isFound(fault, report) || standingOf(fault, report) === 'rejected';
    const reason = factsOf(fault, report.facts).diagnosis?.unchecked ?? (isSettled ? undefined : notRun);
    if (reason) byReason.set(reason, [...(byReason.get(reason) ?? []), fault.title]);
  }
  return [...byReason].map(([reason, titles]) => `Not checked in full for ${titles.join(', ')}: ${reason}.`);
}

function describeFault(fault: Fault, report: Outcome): string[] {
  const { diagnosis } = factsOf(fault, report.facts);
  const lines = [...(diagnosis ? listFindings(diagnosis) : []), ...describeRemedy(fault, report)];
  return [`${fault.description}:`, ...lines.map((line) => `  ${line}`)];
}

function listFindings({ found, count }: Survey): string[] {
  const lines = found.flatMap(({ text, advice }) => [`- ${text}`, ...(advice ? [`  ${advice}`] : [])]);
  return count > found.length ? [...lines, `- and ${count - found.length} more`] : lines;
}

function describeRemedy(fault: Fault, report: Outcome): string[] {
  const { diagnosis, remedyResult, later } = factsOf(fault, report.facts);
  const isMended = standingOf(fault, report) === 'mended';
  if (wasRefused(fault, report)) return ['The remedy was not approved, or gave no result.'];
  if (!remedyResult) {
    if (isMended) return ['A later look found it gone, so it needed no remedy of its own.'];
    if (later?.looked && later.treatable === 0) return ['It was not offered a remedy apart from the pile-up.'];
    if (!diagnosis?.treatable) return [];
    return [`The remedy was not run: ${later?.unchecked ?? 'a limit, a policy or suppress stood in its way'}.`];
  }
  const did = `Remedy: ${listAttempts(remedyResult)}.`;
  if (isMended) return [did, 'A later look found the fault gone.'];
  if (remedyResult.done === 0) return [did];
  if (!later?.looked) return [did, `Its effect could not be checked${later ? `: ${later.unchecked}` : ''}.`];
  return [did, ...describeRemaining(fault, later)];
}

function describeRemaining(fault: Fault, { found, count, suspects, uncured }: Survey): string[] {
  if (count === 0) return [`It may not be over: a later look found ${counted(suspects, 'session')} still waiting.`];
  const lines = found.map(({ text }) => `- ${text}`);
  const others = withRest(lines.slice(uncured), count - uncured);
  if (uncured === 0) return ['What it treated was mended, but a later look found others:', ...others];
  const hint = fault.remedy?.ifItFails;
  return [
    'A later look still found:',
    ...withRest(lines.slice(0, uncured), uncured),
    ...(hint ? [hint] : []),
    ...(count > uncured ? ['It also found others, which were not treated:', ...others] : []),
  ];
}

function withRest(lines: string[], count: number): string[] {
  return count > lines.length ? [...lines, `- and ${count - lines.length} more`] : lines;
}

function listAttempts({ attempts, done, targets }: RemedyResult): string {
  const texts = attempts.map(({ result, text }) => (result === 'failed' ? `failed: ${text}` : text));
  return `${texts.join('; ')}${targets > attempts.length ? ` (${done} of ${targets} done in all)` : ''}`;
}
