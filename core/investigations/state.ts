import type { Experience, Lesson } from './experience.js';
import { NO_KNOWLEDGE, type Knowledge, type Observation } from './knowledge.js';
import type { ReadyAction, ReadyPlaybook } from './playbooks.js';
import type { ActionOutcome, Command, Origin, Phase, Receipt, Stop } from './receipts.js';

/** An action that has been issued and whose outcome is not final. */
export interface IssuedAction {
  subject: string;
  action: string;
  /** Missing if an older build issued it. */
  origin?: Origin;
  /** What its outcome may confirm or reject, and mark as mended. */
  claims: string[];
  mends: string | null;
  /** The revision of the knowledge that it was planned on. */
  revision: number;
  /** What was charged for the running call, which is the action's or its probe's. */
  cost: number;
  /** A review allowed it despite `maxRisk` or past experience. */
  isWaived: boolean;
  /** The ids of the evidence that was known when it was planned, and of the evidence that it revealed. */
  baseline: string[];
  /** The probe that is running, if any. `probes` counts those started so far. */
  probe: string | null;
  probes: number;
}

export interface Run {
  action: string;
  outcome: ActionOutcome;
  /** It satisfies other actions' `after`. Once true, it stays true. */
  isDone: boolean;
  mayHaveRun: boolean;
  /** The facts that it showed. */
  showed: string[];
}

/** Plain JSON. `v` is the format's version: a change adds one, and every earlier one stays readable. */
export interface State {
  v: 1;
  subject: string;
  phase: Phase;
  stop: Stop | null;
  steps: number;
  knowledge: Knowledge;
  /** The latest run of each action. */
  runs: Run[];
  case: IssuedAction | null;
  /** The actions that `adapt` rules have asked for, newest first. */
  agenda: { action: string; isWaived: boolean }[];
  /** An action's name for each time that adaptation has asked for it. */
  scheduled: string[];
  review: { action: string; reason: string; waives: boolean } | null;
  cycles: number;
  transitions: number;
  spent: number;
}

/** What came of an action's or a probe's call. */
export interface Result {
  type: 'result';
  stage: 'passive' | 'active';
  /** `unknown` means that it may have run. */
  call: 'ok' | 'failed' | 'refused' | 'unknown';
  observations: Observation[];
}

/** How the call that was due has ended. */
export type Input =
  | Result
  | { type: 'review'; isApproved: boolean }
  /** What the last command asked for was dropped before it began. */
  | { type: 'withdrawn' };

/** The inputs from outside the state. They are read afresh for each step, and never stored. */
export interface PlanningContext {
  now: number;
  /** Actions of which policy would deny every call. */
  denied: string[];
  suppressed: string[];
  experience: Map<string, Experience>;
}

export interface Transition {
  state: State;
  command: Command;
  receipt: Receipt;
  /** An update to the stored experience, which outlives the investigation. */
  lesson?: Lesson;
}

/** A transition before its receipt is written. */
export type Move = Omit<Transition, 'receipt'> &
  Pick<Receipt, 'why' | 'origin' | 'verification' | 'directive' | 'ranking' | 'passedOver'>;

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
    /** The transition that was made before planning failed. The caller must still store it. */
    readonly committed?: Transition,
  ) {
    super(message);
  }
}

export function begin(subject: string): State {
  return {
    v: 1,
    subject,
    phase: 'ready',
    stop: null,
    steps: 0,
    knowledge: NO_KNOWLEDGE,
    runs: [],
    case: null,
    agenda: [],
    scheduled: [],
    review: null,
    cycles: 0,
    transitions: 0,
    spent: 0,
  };
}

export function runOf({ runs }: State, action: string): Run | undefined {
  return runs.find((run) => run.action === action);
}

export function actionOf({ actions }: ReadyPlaybook, name: string): ReadyAction {
  const action = actions.get(name);
  if (!action) throw new InvestigationError('action_unregistered', `the playbook has no action ${name}`);
  return action;
}

export function caseOf(state: State): IssuedAction {
  if (!state.case) throw new InvestigationError('no_action_issued', 'no action was issued');
  return state.case;
}

export function unexpected(decision: { next: string }, draft: { kind: string }): InvestigationError {
  return new InvestigationError('invalid_transition', `${decision.next} cannot follow a draft that is ${draft.kind}`);
}

export function stopped(state: State, stop: Stop, why: string): Move {
  const isComplete = stop === 'objective_complete';
  return {
    state: { ...state, phase: isComplete ? 'completed' : 'halted', stop, case: null, review: null, agenda: [] },
    command: isComplete ? { type: 'complete' } : { type: 'halt', stop },
    why,
  };
}

export function replanning(state: State, why: string, waitMs = 0): Move {
  return { state: { ...state, phase: 'ready', case: null, review: null }, command: { type: 'replan', waitMs }, why };
}

export function reviewing(state: State, review: NonNullable<State['review']>): Move {
  return {
    state: { ...state, phase: 'awaiting_review', case: null, review },
    command: { type: 'await_review', action: review.action, reason: review.reason },
    why: review.reason,
  };
}

/** Checks a stored state against the playbook, which a deploy may have changed, and against itself. */
export function checkRestored(playbook: ReadyPlaybook, state: State): void {
  const { phase, subject, case: issued } = state;
  const isForeign = (each: { subject: string }) => each.subject !== subject;
  if ((issued && isForeign(issued)) || state.knowledge.evidence.some(isForeign))
    throw new InvestigationError('foreign_case', 'the stored state holds a case or evidence of another subject');

  const awaited = {
    awaiting_passive_evidence: issued?.action,
    awaiting_active_evidence: issued?.probe,
    awaiting_review: state.review?.action,
  };
  if (phase in awaited && !awaited[phase as keyof typeof awaited])
    throw new InvestigationError('no_action_issued', `the stored state is ${phase}, but no action was issued`);
  if (!issued) return;

  const { action, probe, claims } = issued;
  const { verifies, mends, active } = actionOf(playbook, action);
  if (probe && actionOf(playbook, probe).name !== active?.probe)
    throw new InvestigationError('case_overclaims', `${probe} is out, but is no longer the probe of ${action}`);
  const excess = claims.find((claim) => !verifies.includes(claim)) ?? (issued.mends !== mends && issued.mends);
  if (excess)
    throw new InvestigationError(
      'case_overclaims',
      `${action} was issued for ${excess}, which it no longer may settle`,
    );
}
