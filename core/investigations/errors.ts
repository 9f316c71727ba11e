import type { Transition } from './state.js';

export type InvestigationErrorCode =
  | 'invalid_transition'
  | 'zero_cycle_limit'
  | 'action_unregistered'
  | 'action_ineligible'
  | 'plan_stale'
  | 'foreign_case'
  | 'no_action_issued'
  | 'case_overclaims'
  | 'planning_failed';

export class InvestigationError extends Error {
  override readonly name = 'InvestigationError';

  constructor(
    readonly code: InvestigationErrorCode,
    message: string,
    /** The reasoning that was done before planning failed. Store it: it stands. */
    readonly committed?: Transition,
  ) {
    super(message);
  }
}
