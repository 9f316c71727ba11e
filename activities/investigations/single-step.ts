// Runs that an older build began have one activity for the whole loop. Their histories name it, so it must stay registered.
import type { InterventionState, JobProgress } from '../../core/kernel/jobs/protocol.js';
import type { Services } from '../kernel/base/services.js';
import { WORKER_POLL_MS } from './step.js';
import { loadInvestigation } from './steps.js';

export interface SingleStepResult {
  place: JobProgress;
  facts: InterventionState;
  waitMs?: number;
  isBudgetSpent?: boolean;
  /** The workflow should go on in phases. Only a workflow that asked with `hasPhases` is told so. */
  usePhases?: boolean;
}

/** It advances nothing. An older worker's workflow, which knows no phases, waits until a newer worker takes it. */
export async function stepInvestigation(services: Services, input?: { hasPhases: true }): Promise<SingleStepResult> {
  const { place, facts } = await loadInvestigation(services);
  if (input?.hasPhases) return { place, facts, usePhases: true };
  return { place, facts, waitMs: place.calls.length > 0 || place.asksBudget ? undefined : WORKER_POLL_MS };
}
