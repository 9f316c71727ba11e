// Where an investigation stands, read from its job and its log.
import { isRecord } from '../../kernel/base/json.js';
import type { Job } from '../../kernel/jobs/jobs.js';
import type { LogEntry } from '../../kernel/jobs/log.js';
import type { Step } from '../labels.js';
import type { Report, Standing, Stop } from '../receipts.js';
import { failureOf, type Failure } from './failures.js';
import { namesIn, type Names } from './names.js';
import { quote } from './phrases.js';
import { fixesIn, type Fix, type FixState } from './remedies.js';
import { checksIn, type Check } from './seen.js';

export type JobState = Pick<Job, 'status' | 'output' | 'error'> & Partial<Pick<Job, 'ending' | 'pendingInterventions'>>;
type Approval = Extract<LogEntry, { type: 'approval' }>;

export interface Problem {
  hypothesis: string;
  /** Its description, in quotes. */
  name: string;
  standing: Standing;
  /** The highest confidence while it was open. Undefined if it never was. */
  peak: number | undefined;
  fix: Fix | undefined;
}

export interface Progress {
  steps: Step[];
  checks: Check[];
  names: Names;
  /** The most suspected first. */
  problems: Problem[];
  status: Job['status'] | 'stopping';
  /** Undefined until the job has ended. */
  ending: Stop | 'failed' | undefined;
  /** Defined if the ending is `failed`. */
  failure: Failure | undefined;
  pending: Approval | undefined;
}

const ENDED = new Set<Job['status']>(['completed', 'failed', 'cancelled']);

export function reportOf({ output }: Pick<Job, 'output'>): Partial<Report> {
  return isRecord(output) ? output : {};
}

export function progressOf(job: JobState, entries: LogEntry[]): Progress {
  const steps = entries.filter((entry) => entry.type === 'step');
  const report = reportOf(job);
  const names = namesIn(steps, report);
  // A reader may have the job's end before it has the last of the log.
  const isOver = ENDED.has(job.status) && entries.some(({ type }) => type === 'end');
  const isStopping = !!job.ending || job.pendingInterventions?.some(({ kind }) => kind === 'cancel');
  const fixes = fixesIn(entries, names);
  const peaks = peaksIn(steps);
  const problems = (steps.at(-1)?.beliefs ?? []).map(({ hypothesis, standing }) => {
    const fix = fixes.get(hypothesis);
    const name = quote(names.problem(hypothesis));
    return { hypothesis, name, standing, peak: peaks.get(hypothesis), fix: isOver ? atEnd(fix) : fix };
  });
  const approvals = new Map(entries.flatMap((entry) => (entry.type === 'approval' ? [[entry.approvalId, entry]] : [])));
  return {
    steps,
    checks: checksIn(steps),
    names,
    problems: problems.sort((a, b) => (b.peak ?? 0) - (a.peak ?? 0)),
    status: isStopping ? 'stopping' : job.status,
    ending: isOver ? endingOf(job, report) : undefined,
    failure: isOver && job.status === 'failed' ? failureOf(job.error?.code) : undefined,
    pending: isOver ? undefined : [...approvals.values()].find(({ status }) => status === 'pending'),
  };
}

function peaksIn(steps: Step[]): Map<string, number> {
  const peaks = new Map<string, number>();
  for (const { hypothesis, standing, confidence } of steps.flatMap(({ beliefs }) => beliefs))
    if (standing === 'open') peaks.set(hypothesis, Math.max(confidence, peaks.get(hypothesis) ?? 0));
  return peaks;
}

const NOT_BEGUN = new Set<FixState>(['chosen', 'waiting']);

function atEnd(fix: Fix | undefined): Fix | undefined {
  if (!fix || NOT_BEGUN.has(fix.state)) return undefined;
  return fix.state === 'started' ? { ...fix, state: 'unsure' } : fix;
}

function endingOf({ status }: JobState, { stop }: Partial<Report>): Progress['ending'] {
  return status === 'failed' || status === 'cancelled' ? status : (stop ?? 'objective_complete');
}

export function isFound({ standing }: Pick<Problem, 'standing'>): boolean {
  return standing === 'confirmed' || standing === 'mended';
}

/** It was suspected, and no check has settled it. It is dormant again if its evidence has expired or changed. */
export function isUnsettled({ standing, peak }: Problem): boolean {
  return standing === 'open' || (standing === 'dormant' && peak !== undefined);
}

/** What became of a found problem. It is `gone` if something other than its fix showed that. */
export type Outcome = FixState | 'gone' | 'untried';

export function outcomeOf({ standing, fix, hypothesis }: Problem, { checks }: Progress): Outcome {
  if (standing !== 'mended')
    return fix?.state === 'reported' || fix?.state === 'verified' ? 'unchecked' : (fix?.state ?? 'untried');
  const mending = checks.findLast(({ settled }) => settled.includes(hypothesis));
  return fix && fix.action === mending?.action ? fix.state : 'gone';
}
