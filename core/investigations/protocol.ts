import type { InterventionState, JobProgress } from '../kernel/jobs/protocol.js';

/** Where a step has left an investigation. With no call to settle and no answer, it waits, or needs more budget. */
export interface StepResult {
  place: JobProgress;
  facts: InterventionState;
  waitMs?: number;
  isBudgetSpent?: boolean;
}
