// What crosses Temporal, and so what enters history: ids, counters and codes, never content.
import type { ApprovalKind } from '../calls/approvals.js';
import type { InterventionKind, Outcome } from './interventions.js';
import type { EndStatus, JobKind } from './jobs.js';

export const INTERVENE = 'intervene';

/** From a parent to its sub-agent, with no payload: the facts may have changed. */
export const NUDGE = 'nudge';

export const SEARCH_ATTRIBUTES = { agent: 'LongwatchAgent', user: 'LongwatchUser', status: 'LongwatchStatus' } as const;

export interface JobInput {
  agent: string;
  user?: string;
  /** Only from someone else's Schedule or workflow. Our own starts keep the prompt in Postgres. */
  prompt?: string;
  /** Set when the job's row exists already. */
  attempt?: number;
}

export interface JobResult {
  status: EndStatus;
  code?: string;
  counters?: Record<string, number>;
}

/**
 * Where interventions have left the job. Every value is absolute, never a change, so that a step that runs twice or
 * after a lost workflow task leaves the workflow with the same picture.
 */
export interface InterventionState {
  ending: boolean;
  paused: boolean;
  /** How many messages were ever injected, and the number of the last one that interrupts. */
  messages: number;
  lastInterrupt: number;
  /** The ids of the pending approvals. */
  pending: string[];
}

export type CallApprovalKind = Exclude<ApprovalKind, 'budget'>;

export interface SubAgentJob {
  id: string;
  agent: string;
  attempt: number;
  kind?: JobKind;
}

/** What a call needs next: a person's answer, a sub-agent's job, a fresh look at the facts, or nothing more. */
export type CallNext = ApprovalKind | 'resume' | SubAgentJob | null;

export interface CallRef {
  id: string;
  tool: string;
  /** What a person must be asked before it runs. */
  ask?: CallApprovalKind;
  /** Its first try is a local activity. */
  local?: true;
}

export interface ApprovalRef {
  id: string;
  kind: ApprovalKind;
  tool: string | null;
  expiresAt: string;
}

/** A model call that failed, and when the next may go out. */
export interface Cooldown {
  attempt: number;
  code: string;
  notBefore: number;
}

/** Where the job is in its transcript. */
export interface JobProgress {
  /** The last transcript entry that the workflow accepted. */
  head: string | null;
  turns: number;
  /** The head is a reply that asks for nothing more. */
  answered: boolean;
  /** The head's calls that have no result. */
  calls: CallRef[];
  /** A budget approval is pending, and this run has yet to wait on it. */
  asksBudget: boolean;
  delivered: number;
}

/** Where the job stands. A run reads it from Postgres at its start, whether it is a first run, a retry or a continuation. */
export interface JobSnapshot extends JobProgress {
  agent: string;
  user: string;
  runId: string;
  attempt: number;
  capabilities: InterventionKind[];
  heartbeatMs: number;
  /** The namespace has our search attributes. */
  searchable: boolean;
  /** The job has a working environment, which a park must suspend. */
  hasEnvironment?: boolean;
  /** The agent has a `conclude`, to be asked before the job completes. */
  concludes?: boolean;
  /** A playbook decides its calls. */
  investigates?: boolean;
  prompted: boolean;
  cooldown: Cooldown | null;
  facts: InterventionState;
}

export type TurnResult =
  | { kind: 'reply'; head: string; calls: CallRef[]; answered: boolean }
  | { kind: 'failed'; cooldown: Cooldown }
  | { kind: 'budget_spent' }
  /** The job is ending, or was interrupted or paused; the facts say which. */
  | { kind: 'stopped' };

/** A signal as the workflow hands it on: the nth of this run, with its payload unless that broke a limit. */
/** Where an `intervene` signal is in its run's history. */
export interface SignalPosition {
  nth: number;
  /** The workflow had seen this many such signals when its history had this many events. */
  seen: { signals: number; events: number };
}

export interface SignalDelivery extends SignalPosition {
  payload?: unknown;
  unreadable?: string;
}

export type BriefOutcome = Omit<Outcome, 'detail'>;
