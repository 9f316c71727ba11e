// An investigation in four sentences. Each claims only what the log shows.
import type { LogEntry } from '../../kernel/jobs/log.js';
import type { Report } from '../receipts.js';
import { nextMove } from './advice.js';
import { grouped, listOf, sentence, whyNotChosen, whyStopped } from './phrases.js';
import {
  isFound,
  isUnsettled,
  outcomeOf,
  progressOf,
  type JobState,
  type Outcome,
  type Problem,
  type Progress,
} from './progress.js';
import { describeSeen, failedChecks } from './seen.js';

export interface Account {
  suspected: string;
  seen: string;
  concluded: string;
  toDo: string;
}

export const HEADINGS: [keyof Account, string][] = [
  ['suspected', 'Suspected'],
  ['seen', 'Seen'],
  ['concluded', 'Concluded'],
  ['toDo', 'What to do'],
];

/** `entries` is the job's log from its start. */
export function accountOf(job: JobState, entries: LogEntry[]): Account {
  const progress = progressOf(job, entries);
  const { steps, checks, names, ending } = progress;
  const seen =
    describeSeen(steps, checks, names) ?? (ending ? 'nothing was measured' : 'nothing has been measured yet');
  return {
    suspected: sentence(describeSuspects(progress)),
    seen: sentence(seen),
    concluded: sentence(describeConclusion(progress)),
    toDo: sentence(nextMove(progress)),
  };
}

const DEFAULT_FINDING = /^(Not settled, at \S+|Confirmed|Mended): /;
const DEFAULT_ENDING = /^(Nothing was confirmed|It halted: \w+|It stopped because [a-z ]+)\.$/;

/** Whether this is the summary of a playbook without `summarize`, which says less than the account does. */
export function isDefaultSummary(summary: string, { hypotheses = [] }: Partial<Report>): boolean {
  const endsInDescription = (line: string) => hypotheses.some(({ description }) => line.endsWith(`: ${description}`));
  return summary
    .split('\n')
    .every((line) => DEFAULT_ENDING.test(line) || (DEFAULT_FINDING.test(line) && endsInDescription(line)));
}

const namesOf = (problems: Problem[], most?: number) =>
  listOf(
    problems.map(({ name }) => name),
    most,
  );

function describeSuspects({ problems, names: { subject }, ending }: Progress): string {
  const suspects = problems.filter((each) => each.peak !== undefined || isFound(each));
  const place = subject ? `looking at ${subject}, ` : '';
  if (suspects.length > 3)
    return `${place}it considered ${suspects.length} possible problems, chiefly ${namesOf(suspects.slice(0, 2))}`;
  if (suspects.length > 0) return `${place}it suspected ${namesOf(suspects)}`;
  if (!ending) return `${place}it suspects nothing yet`;
  return problems.length > 0
    ? `${place}it saw nothing that pointed to ${problems.length > 1 ? 'any of ' : ''}${namesOf(problems)}`
    : `${place}it suspected nothing`;
}

const OUTCOMES: Record<Exclude<Outcome, 'untried'>, string> = {
  chosen: 'and has chosen a fix',
  waiting: 'and the fix is waiting for approval',
  started: 'and the fix is under way',
  denied: 'but the fix was denied',
  expired: 'but nobody approved the fix in time',
  failed: 'but the fix failed',
  unsure: 'but it is not known whether the fix ran',
  blocked: 'but the fix could not do its work',
  unchecked: 'and ran the fix, but no check has shown that it worked',
  useless: 'and ran the fix, but the problem was still there afterwards',
  reported: 'and ran the fix, which reported success but was not checked afterwards',
  verified: 'and ran the fix, which a later check showed to have worked',
  gone: 'which a later step found gone',
};

function describeConclusion(progress: Progress): string {
  const { problems, ending, failure } = progress;
  const found = grouped(problems.filter(isFound).map((each) => [each.name, describeFix(each, progress)]));
  const rejected = problems.filter(({ standing }) => standing === 'rejected');
  const unsettled = problems.filter(isUnsettled);
  const clauses = found.map(([fix, names]) => `it confirmed ${listOf(names)}${fix && `, ${fix}`}`);
  if (found.length === 0) clauses.push(describeAbsence(progress));
  if (found.length === 0 && rejected.length > 0) clauses.push(`it ruled out ${namesOf(rejected, 2)}`);
  if (unsettled.length > 0)
    clauses.push(`it ${ending ? 'neither confirmed nor ruled out' : 'has yet to settle'} ${namesOf(unsettled, 2)}`);
  if (failure) clauses.push(failure.why);
  else if (ending && ending !== 'failed' && ending !== 'objective_complete')
    clauses.push(`it stopped because ${whyStopped(ending)}`);
  return clauses.join('; ');
}

function describeAbsence({ problems, ending, checks, names }: Progress): string {
  if (!ending) return 'nothing is confirmed so far';
  const isClear =
    ending === 'objective_complete' && !problems.some(isUnsettled) && failedChecks(checks, names).length === 0;
  return isClear ? 'it found none of the problems that it looks for' : 'it reached no conclusion';
}

function describeFix(problem: Problem, progress: Progress): string {
  const outcome = outcomeOf(problem, progress);
  if (outcome !== 'untried') return OUTCOMES[outcome];
  const { steps, names, ending } = progress;
  if (!ending) return '';
  const barred = steps.at(-1)?.passedOver?.find(({ action }) => names.mends(action) === problem.hypothesis);
  const isBarred = barred && barred.reason !== 'nothing_to_learn' && barred.reason !== 'outranked';
  return isBarred ? `but did not run the fix, because ${whyNotChosen(barred.reason)}` : 'but ran no fix';
}
