// An investigation's log in the console's words. The engine's own terms and numbers are in `--json`.
import type { Step } from '../../core/investigations/labels.js';
import { accountOf, HEADINGS } from '../../core/investigations/wording/account.js';
import { namesIn, type Names } from '../../core/investigations/wording/names.js';
import { standingInWords } from '../../core/investigations/wording/phrases.js';
import type { JobState } from '../../core/investigations/wording/progress.js';
import { detailsOf, titleOf } from '../../core/investigations/wording/steps.js';
import type { LogEntry } from '../../core/kernel/jobs/log.js';
import { duration } from '../kernel/base/output.js';
import { utcTime, type LogFormatter } from '../kernel/jobs/views.js';

const LABEL_WIDTH = 12;
const WAITING: JobState = { status: 'waiting', output: null, error: null };

/** Formats an investigation's steps, and gives its account wherever it waits for a person or ends. */
export const stepFormatter: LogFormatter = () => {
  const entries: LogEntry[] = [];
  const said = new Set<string>();
  return (entry) => {
    // The account needs the whole log, which `watch --after` does not read.
    if (entries.length > 0 || (entry.type === 'step' && entry.step === 1)) entries.push(entry);
    if (entry.type === 'step') return [`step ${entry.step}`, describeStep(entry, said)];
    if (entries.length === 0) return undefined;
    if (entry.type === 'end')
      return [
        entry.status,
        withAccount(entry.error ? [`${entry.error.code}: ${entry.error.message}`] : [], entry, entries),
      ];
    if (entry.type !== 'approval' || entry.status !== 'pending') return undefined;
    const asked = `${entry.approvalId}: ${entry.reason} Expires ${utcTime(entry.expiresAt)}.`;
    return ['approval', withAccount([asked], WAITING, entries)];
  };
};

function withAccount(lines: string[], job: JobState, entries: LogEntry[]): string {
  const account = accountOf(job, entries);
  return [...lines, ...HEADINGS.flatMap(([part, heading]) => labelled(heading, [account[part]]))].join('\n');
}

/** `said` has the lines of the last step that chose an action. They are not printed again. */
function describeStep(step: Step, said: Set<string>): string {
  const names = namesIn([step]);
  const { saw, result, why, notChosen } = detailsOf(step, names);
  const beliefs = step.passedOver ? describeBeliefs(step, names) : [];
  const others = notChosen.map(([actions, reason]) => `${actions}: ${reason}`);
  const news = (lines: string[]) => lines.filter((line) => !said.has(line));
  const lines = [
    titleOf(step, names, duration),
    ...labelled('saw', saw),
    ...labelled('result', result ? [result] : []),
    ...labelled('why', why ? [why] : []),
    ...labelled('believed', news(beliefs)),
    ...labelled('not chosen', news(others)),
  ];
  if (step.passedOver) said.clear();
  for (const line of [...beliefs, ...others]) said.add(line);
  return lines.join('\n');
}

function describeBeliefs({ beliefs }: Step, names: Names): string[] {
  return beliefs
    .filter(({ standing }) => standing !== 'dormant')
    .sort((a, b) => b.confidence - a.confidence)
    .map((belief) => `${names.problem(belief.hypothesis)}: ${standingInWords(belief)}`);
}

function labelled(label: string, items: string[]): string[] {
  return items.map((item, at) => `${(at === 0 ? label : '').padEnd(LABEL_WIDTH)}${item}`);
}
