import type { Case } from '../../core/maintenance/cases/contracts.js';
import { isInForce } from '../../core/releases/standing.js';
import { Badge, labelOf, type Tone } from '../ui/states.js';

const STATUS_LABELS: Record<string, [Tone, string] | undefined> = {
  gathering: ['neutral', 'Gathering evidence'],
  ready: ['warn', 'Ready'],
  needs_evidence: ['neutral', 'Needs evidence'],
  selected: ['info', 'Selected'],
  in_progress: ['info', 'In progress'],
  resolved: ['good', 'Resolved'],
  repair_on_probation: ['info', 'Repair on probation'],
  repair_rolled_back: ['bad', 'Repair rolled back'],
  repair_replaced: ['neutral', 'Repair replaced'],
  cancelled: ['neutral', 'Abandoned'],
};

/** A case is resolved only for as long as its repair is in force. Readiness matters only while it is open. */
function stateOf({ status, readiness, repair }: Case): string {
  if (repair && !isInForce(repair)) return repair.removal?.isRollback ? 'repair_rolled_back' : 'repair_replaced';
  if (repair?.isOnProbation) return 'repair_on_probation';
  return status === 'open' ? readiness : status;
}

export function CaseStatus({ of }: { of: Case }) {
  const word = stateOf(of);
  const [tone, label] = STATUS_LABELS[word] ?? ['neutral', labelOf(word)];
  return <Badge tone={tone}>{label}</Badge>;
}
