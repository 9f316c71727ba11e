// A Temporal workflow of your own, in which one step is a Longwatch agent.
import { runAgent } from 'longwatch/workflow';

/** The part of the Postgres doctor's output that this workflow reads. */
interface Diagnosis {
  hypotheses: { hypothesis: string; standing: string }[];
}

/** Asks the doctor whether the database is fit for a release. If it waits days for an approval, so does this workflow. */
export async function checkBeforeRelease(taskQueue?: string): Promise<string> {
  const job = await runAgent<Diagnosis>('doctor', { user: 'admin', taskQueue });
  if (job.status !== 'completed') return `Hold the release: the check ended as ${job.status} (${job.error.code}).`;

  const faults = job.output.hypotheses.filter(({ standing }) => standing === 'confirmed');
  if (faults.length > 0) return `Hold the release: ${faults.map(({ hypothesis }) => hypothesis).join(', ')}.`;
  return `Go ahead: ${job.jobId} found no fault.`;
}
