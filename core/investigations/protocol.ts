// What an investigation sends through Temporal: names from the playbook, numbers and codes, and never evidence.
// Workflows import this file, so it imports only types.
import type { InterventionState, JobProgress, JobResult } from '../kernel/jobs/protocol.js';
import type { ActionOutcome, Origin, Receipt, Stop } from './receipts.js';

export type LoopPhase = 'reason' | 'plan' | 'execute' | 'verify' | 'adapt' | 'done';

export interface InvestigationResult extends JobResult {
  stoppedBy?: Stop;
  /** The hypotheses that verification confirmed, including those that were mended since. */
  confirmed?: string[];
}

/** A call that the investigation has decided on, and whose result it has not taken in yet. */
export interface DueCall {
  /** The action to run, or the one that a person is asked to review. */
  action: string;
  kind: 'action' | 'probe' | 'review';
  /** Missing for a review, and for an action that an older build chose. */
  origin?: Origin;
}

/** Where the stored investigation stands. Every step returns it, so the workflow can always go on from Postgres. */
export interface Position {
  due?: DueCall;
  /** How long to wait before the next step. */
  waitMs?: number;
  /** The wait is for a worker that has the playbook. */
  lacksWorker?: true;
  stop?: Stop;
  /** Missing until the first step of a run has loaded it. */
  confirmed?: string[];
}

/**
 * What every step returns. `answer` is missing if the step had nothing to do: the job is paused or ending, or an earlier try
 * of the workflow task has already taken the investigation further.
 */
export interface StepResult<Answer = never> {
  answer?: Answer;
  position: Position;
  place: JobProgress;
  facts: InterventionState;
}

/** An answer, with the id of the stored draft that it summarises. A decision is applied only to that draft. */
export type Drafted<Answer> = Answer & { draft: string };

export interface Usage {
  cycles: number;
  maxCycles: number;
  transitions: number;
  maxTransitions: number;
  maxSchedules: number;
}

export interface Reasoning {
  isObjectiveMet: boolean;
  /** The playbook has no objective, and no hypothesis is left to settle. */
  isSettled: boolean;
}

export interface Proposal {
  /** Missing if no action is eligible. */
  choice?: {
    action: string;
    origin: Origin;
    hasProbe: boolean;
    /** A rule asked for it, and only `maxRisk` or experience stands in its way. */
    needsReview: boolean;
  };
  /** An action would be eligible, but costs more than is left of `maxCost`. */
  isOverBudget: boolean;
  usage: Usage;
}

/** The action that a rule asks for, how often it has been asked for already, and the wait before it. */
export interface Target {
  action: string;
  times: number;
  waitMs: number;
}

/** An `adapt` rule, or the default for an outcome. `rule` is its number in the playbook, from 1, or null for a default. */
export type NextDirective = { rule: number | null } & (
  | { do: 'complete' | 'halt' | 'replan' | 'ask_person' | 'verify_actively' }
  | { do: 'schedule' | 'retry'; target: Target }
);

/** Whether an action's probe could run now. */
export interface ProbeStatus {
  times: number;
  obstacle?: 'no_probe' | 'over_budget' | 'ineligible';
}

export interface Verified {
  kind: 'result';
  action: string;
  outcome: ActionOutcome;
  /** The outcome is not final until the action's probe has run. */
  isProvisional: boolean;
  /** It was the probe that failed or was blocked, and not the action. */
  hasProbeFailed: boolean;
  /** The first `adapt` rule that matches. */
  directive?: NextDirective;
  probe: ProbeStatus;
}

/** What came of a call. A call is dropped if it was withdrawn before it began. */
export type Finding = { usage: Usage } & (
  | Verified
  | { kind: 'review'; isApproved: boolean }
  | { kind: 'dropped_action' | 'dropped_review' }
  | { kind: 'dropped_probe'; probe: ProbeStatus }
);

/** Each reason to stop, and the `stop` that the report gives for it. */
export const STOPS = {
  objective_met: 'objective_complete',
  all_settled: 'objective_complete',
  rule_completes: 'objective_complete',
  rule_halts: 'halted_by_rule',
  nothing_eligible: 'no_eligible_action',
  review_refused: 'review_refused',
  max_cost: 'budget',
  max_cycles: 'cycle_limit',
  max_transitions: 'adaptation_limit',
  max_schedules: 'adaptation_limit',
  max_probes: 'adaptation_limit',
} as const satisfies Record<string, Stop>;
export type StopReason = keyof typeof STOPS;

/** What the workflow decides after planning, and after a call. */
export type Decision = { directive?: Receipt['directive'] } & (
  | { next: 'execute' }
  | { next: 'review' }
  /** Without `waitMs`, it waits for as long as the playbook says. */
  | { next: 'probe'; waitMs?: number }
  | { next: 'schedule'; action: string; waitMs: number }
  | { next: 'replan'; because?: 'unverifiable' }
  | { next: 'stop'; because: StopReason }
);
