import type { Case } from '../../core/maintenance/cases/contracts.js';
import { counted } from '../ui/numbers.js';
import { Badge, labelOf, type Tone } from '../ui/states.js';

const STATUS_LABELS: Record<string, [Tone, string] | undefined> = {
  gathering: ['neutral', 'Gathering evidence'],
  ready: ['warn', 'Ready'],
  needs_evidence: ['neutral', 'Needs evidence'],
  selected: ['info', 'Selected'],
  in_progress: ['info', 'In progress'],
  resolved: ['good', 'Resolved'],
  cancelled: ['neutral', 'Abandoned'],
};

/** Readiness matters only while a case is open. */
export function CaseStatus({ of: { status, readiness } }: { of: Case }) {
  const word = status === 'open' ? readiness : status;
  const [tone, label] = STATUS_LABELS[word] ?? ['neutral', labelOf(word)];
  return <Badge tone={tone}>{label}</Badge>;
}

export function seen({ impact: { occurrences, jobs } }: Case): string {
  return occurrences === 1
    ? 'once'
    : `${occurrences === 2 ? 'twice' : `${occurrences} times`} in ${counted(jobs, 'job')}`;
}
