// A case's stored text is written for a model and for programs. These functions put it in a person's words.
import type { Case, CaseRecord } from '../../core/maintenance/cases/contracts.js';
import { FAILING_CHECK } from '../../core/maintenance/cases/cases.js';
import { counted, whole } from '../ui/numbers.js';
import { labelOf, type Tone } from '../ui/states.js';

const KINDS: Record<string, string | undefined> = {
  tool_error: 'A tool failed',
  invalid_call: 'A tool was used wrongly',
  edit: 'Edited before approval',
  report: 'Reported by the agent',
  denial: 'Denied',
  correction: 'Corrected by a person',
  failed_job: 'A job failed',
  regression: 'A repair did worse',
};

export const kindOf = ({ kind }: Case) => KINDS[kind] ?? labelOf(kind);

/** Turns an error code at the end of a sentence, as in "fail with model_refused", into words. */
function withoutCode(text: string): string {
  return text.replace(/ (?:with ([a-z_]+)|\(([a-z_]+)\))(?=\.?$)/, (_, code?: string, aside?: string) => {
    return ` (${(code ?? aside ?? '').replaceAll('_', ' ')})`;
  });
}

export function causeOf({ kind, cause }: Case): string {
  // The first sentence names a release, which only an admin can open. The counts of jobs follow it.
  if (kind === 'regression') return cause.replace(/^[^.]*/, 'A repair passed its checks, but did worse in use');
  return kind === 'failed_job' ? withoutCode(cause) : cause;
}

export function seen({ impact: { occurrences, jobs } }: Case): string {
  if (occurrences === 1) return 'once';
  return `${occurrences === 2 ? 'twice' : `${whole(occurrences)} times`} in ${counted(jobs, 'job')}`;
}

/** Anything else that a case lacks is the id of evidence that could not be found. */
export function describeMissing(missing: string[]): string {
  return missing.includes(FAILING_CHECK)
    ? 'The agent has no check that shows this fault, so no repair can be tested. The case is ready again when its checks are changed, or when you select it.'
    : 'None of its evidence could be found. The case is ready again when there is new evidence, or when you select it.';
}

const VERDICTS: Record<string, [Tone, string, string?] | undefined> = {
  activated: ['neutral', 'A repair was activated', ''],
  candidate_failed: ['bad', 'The repair failed its checks'],
  no_change: ['neutral', 'No change'],
  needs_evidence: ['warn', 'Needed evidence', ''],
  provider_outage: ['warn', 'A service was down'],
  budget_spent: ['warn', 'Out of budget'],
};

/** An attempt's record gives its reason as `verdict: why`. */
export function verdictOf({ by, reason }: CaseRecord): { tone: Tone; label: string; why: string } | undefined {
  const [, verdict, stored = ''] = (by === '(maintenance)' && /^([a-z_]+): (.*)$/s.exec(reason ?? '')) || [];
  if (!verdict) return undefined;
  const [tone, label, why = withoutCode(stored)] = VERDICTS[verdict] ?? ['warn', labelOf(verdict)];
  return { tone, label, why: why.replace('candidate', 'proposed repair') };
}

/** Evidence begins with the ids of its job and agent, which the page links to instead. */
export function evidenceText(text: string): string {
  return text.replace(/^Job \S+ of \S+ \(\w+\) was asked:/, 'The job was asked:');
}
