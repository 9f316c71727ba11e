import type { InterventionKind } from '../kernel/jobs/interventions.js';
import type { JobProgress } from '../kernel/jobs/protocol.js';

/** The name of the workflow's loop for a harness's job. */
export const HARNESS_LOOP = 'harness';

/** A running harness sends this signal, with no payload, when the workflow has a new call to take through the gate. */
export const HARNESS_CALLED = 'harness_called';

/** `calls` leaves out those that the harness is to run itself. */
export interface HarnessProgress extends Omit<JobProgress, 'asksBudget'> {
  attempt: number;
  capabilities: InterventionKind[];
}
