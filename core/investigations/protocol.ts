import type { InterventionState, JobProgress } from '../kernel/jobs/protocol.js';

/** The result of one step. With no pending call and no answer, the investigation waits or needs more budget. */
export interface StepResult {
  place: JobProgress;
  facts: InterventionState;
  waitMs?: number;
  isBudgetSpent?: boolean;
}
