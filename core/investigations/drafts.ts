// A draft is what a phase has worked out, with its evidence. It is stored until the workflow has decided what follows.
// Only then does it change the investigation's state, so a draft that is abandoned changes nothing.
import type { NextStep } from './next-step.js';
import type { Exclusion, Verification } from './receipts.js';
import type { IssuedAction, State } from './state.js';

export interface ReasonedDraft {
  kind: 'reasoned';
  state: State;
}

export interface PlannedDraft extends NextStep {
  kind: 'planned';
}

/** An action that may need its probe, and why the probe may not run, if so. */
export interface Probing {
  issued: IssuedAction;
  probeExclusion?: Exclusion;
}

export interface VerifiedDraft extends Probing {
  kind: 'verified';
  state: State;
  verification: Verification;
  /** When it was verified. Evidence that had expired by then is dropped, unless a probe still needs it. */
  at: number;
  /** What experience learns, unless a probe follows. */
  wasUseful?: boolean;
  /** The `reason` of the `ask_person` rule that matched. */
  reviewReason?: string;
  /** The action that the matching rule asks for. */
  target?: string;
}

export type CallDraft =
  | VerifiedDraft
  | { kind: 'reviewed' | 'dropped_review'; state: State }
  | ({ kind: 'dropped_call'; state: State } & Probing);

export type Draft = ReasonedDraft | PlannedDraft | CallDraft;
