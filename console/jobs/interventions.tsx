import type { Intervention, Outcome } from '../../core/kernel/jobs/interventions.js';
import type { Job } from '../../core/kernel/jobs/jobs.js';
import type { useIntervention } from '../api/interventions.js';
import { Button } from '../ui/controls.js';
import { Failure, OutcomeNotice } from '../ui/states.js';
import { isLive } from './queries.js';

export type Target = Job['target'];
export type Sender = ReturnType<typeof useIntervention>;

export function accepts(job: Job, kind: Intervention['kind']): boolean {
  return isLive(job) && job.capabilities.includes(kind);
}

export function withTarget(command: Intervention, { runId, attempt }: Target): Intervention {
  return { ...command, runId: runId ?? undefined, attempt };
}

export function isStale({ outcome }: Sender): boolean {
  return outcome?.outcome === 'stale_target';
}

/** Replaces the API's message for `run_superseded`, whose run ids mean nothing to a user. */
export function detailOf({ code, detail }: Pick<Outcome, 'code' | 'detail'>): string | undefined {
  return code === 'run_superseded' ? 'This was meant for an earlier run of the job.' : detail;
}

/** "Send again" is a separate button, so that a double click on the first button cannot resend. */
export function Result({ job, sender, onAgain }: { job: Job; sender: Sender; onAgain: () => void }) {
  const { error, outcome } = sender;
  // The page says how the job ended, and the transcript keeps what was applied.
  if (outcome?.outcome === 'applied' && !isLive(job)) return null;
  return (
    <>
      <Failure error={error} />
      <OutcomeNotice outcome={outcome && { ...outcome, detail: detailOf(outcome) }} />
      {isStale(sender) && isLive(job) && outcome?.code !== 'finished' && (
        <div className="row">
          <Button onClick={onAgain}>Send again</Button>
          <span className="muted small">To the job as it is now, on attempt {job.target.attempt}.</span>
        </div>
      )}
    </>
  );
}
