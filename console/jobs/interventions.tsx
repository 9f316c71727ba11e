// The console's commands name no run or attempt. Those change by themselves, and a person means the job as a whole.
import type { Intervention, Outcome } from '../../core/kernel/jobs/interventions.js';
import type { Job } from '../../core/kernel/jobs/jobs.js';
import type { useIntervention } from '../api/interventions.js';
import { Failure, OutcomeNotice } from '../ui/states.js';
import { withoutFieldPaths } from '../ui/wording.js';
import { isCancelling, isLive } from './queries.js';

export function accepts(job: Job, kind: Intervention['kind']): boolean {
  return isLive(job) && !job.ending && !isCancelling(job) && job.capabilities.includes(kind);
}

/** These replace the API's messages, whose ids and field names mean nothing to a user. */
const DETAILS: Record<string, string | undefined> = {
  run_superseded: 'This was meant for an earlier run of the job.',
  attempt_superseded: 'This was meant for an earlier attempt of the job.',
  no_price: "The price of the agent's model is not known, so its cost cannot be limited. An admin can add the price.",
};

export function detailOf({ code = '', detail }: Pick<Outcome, 'code' | 'detail'>): string | undefined {
  return DETAILS[code] ?? (detail && code === 'malformed' ? withoutFieldPaths(detail) : detail);
}

export function Result({ job, sender }: { job: Job; sender: ReturnType<typeof useIntervention> }) {
  const { error, outcome } = sender;
  // The page says that the job is stopping or how it ended, and lists the commands that wait for a worker.
  if (outcome?.outcome === 'applied' && (!isLive(job) || job.ending)) return null;
  if (outcome?.outcome === 'pending' && job.pendingInterventions.some(({ id }) => id === outcome.id)) return null;
  return (
    <>
      <Failure error={error} />
      <OutcomeNotice outcome={outcome && { ...outcome, detail: detailOf(outcome) }} />
    </>
  );
}
