// The parts of the decision loop that need evidence or the playbook's functions. They execute nothing and read no clock.
// Each phase gives a draft to store, and a summary on which the workflow decides: see workflows/investigations/.
import { checkProbe, findDirective } from './adaptation.js';
import { findBlocker, findProbeBlocker, findUnverifiable, type Situation } from './eligibility.js';
import { assess } from './beliefs.js';
import { moveAfterCall, withVerification } from './call-moves.js';
import type { CallDraft, PlannedDraft, ReasonedDraft } from './drafts.js';
import { ONE } from './fixed-point.js';
import { expire, observe, type Observation } from './knowledge.js';
import { chooseNext } from './next-step.js';
import { moveAfterPlan } from './plan-moves.js';
import type { ReadyPlaybook } from './playbooks.js';
import type { Decision, Finding, Proposal, Reasoning, Usage } from './protocol.js';
import { reasoningOf } from './reasoning.js';
import type { Phase } from './receipts.js';
import { actionOf, caseOf, checkRestored, InvestigationError, replanning, runOf, stopped } from './state.js';
import type { Input, Move, Result, State, Transition, PlanningContext } from './state.js';
import { isProvisional, takeResult } from './verification.js';

const WAITING: Phase[] = ['awaiting_passive_evidence', 'awaiting_active_evidence', 'awaiting_review'];

/** Takes in the facts that were given at the start, and drops evidence that has expired. */
export function reason(
  playbook: ReadyPlaybook,
  state: State,
  given: Observation[],
  now: number,
): { draft: ReasonedDraft; summary: Reasoning } {
  checkState(playbook, state, 'plan', ['ready']);
  const knowledge = expire(observe(state.knowledge, state.subject, given), now);
  return {
    draft: { kind: 'reasoned', state: { ...state, knowledge } },
    summary: reasoningOf(playbook, assess(playbook, knowledge)),
  };
}

export function propose(
  playbook: ReadyPlaybook,
  before: State,
  { state }: ReasonedDraft,
  context: PlanningContext,
): { draft: PlannedDraft; summary: Proposal } {
  const next = keepingEvidence(
    () => chooseNext(situationOf(playbook, state, context)),
    (why) => withReceipt(playbook, before, replanning(state, why)),
  );
  const { choice, passedOver } = next;
  const summary: Proposal = {
    choice: choice && {
      action: choice.action,
      origin: choice.origin,
      hasProbe: actionOf(playbook, choice.action).active !== undefined,
      needsReview: choice.needsReview === true,
    },
    isOverBudget: passedOver.some((each) => each.reason === 'over_budget'),
    usage: usageOf(playbook, state),
  };
  return { draft: { kind: 'planned', ...next }, summary };
}

/** Works out what came of the call that was due. */
export function examine(
  playbook: ReadyPlaybook,
  state: State,
  input: Input,
  context: PlanningContext,
): { draft: CallDraft; summary: Finding } {
  checkState(playbook, state, input.type, phasesFor(input));
  const usage = usageOf(playbook, state);
  if (input.type === 'result') return examineResult(playbook, state, input, context);
  if (input.type === 'review')
    return { draft: { kind: 'reviewed', state }, summary: { kind: 'review', isApproved: input.isApproved, usage } };
  if (state.review) return { draft: { kind: 'dropped_review', state }, summary: { kind: 'dropped_review', usage } };

  // A call that never began costs nothing.
  const issued = caseOf(state);
  const refunded = { ...state, spent: state.spent - issued.cost };
  const { status, exclusion } = checkProbe(situationOf(playbook, refunded, context), issued);
  return {
    draft: { kind: 'dropped_call', state: refunded, issued, probeExclusion: exclusion },
    summary: issued.probe ? { kind: 'dropped_probe', probe: status, usage } : { kind: 'dropped_action', usage },
  };
}

function examineResult(
  playbook: ReadyPlaybook,
  before: State,
  result: Result,
  context: PlanningContext,
): { draft: CallDraft; summary: Finding } {
  const action = actionOf(playbook, caseOf(before).action);
  const taken = takeResult(action, before, result);
  const { state, issued, verification } = taken;
  const { stage, outcome } = verification;
  const current = situationOf(playbook, { ...state, knowledge: expire(state.knowledge, context.now) }, context);
  const directive = findDirective(current, { action, call: result.call, verification });
  const rule = playbook.adapt[(directive?.rule ?? 0) - 1];
  const probe = checkProbe(situationOf(playbook, state, context), issued);
  return {
    draft: {
      kind: 'verified',
      ...taken,
      at: context.now,
      probeExclusion: probe.exclusion,
      reviewReason: rule?.do === 'ask_person' ? rule.reason : undefined,
      target: directive && 'target' in directive ? directive.target.action : undefined,
    },
    summary: {
      kind: 'result',
      action: action.name,
      outcome,
      isProvisional: isProvisional(action, verification),
      hasProbeFailed: stage === 'active' && (outcome === 'blocked' || result.call !== 'ok'),
      directive,
      probe: probe.status,
      usage: usageOf(playbook, state),
    },
  };
}

/** Gives the next state, the command for the host, and the receipt. */
export function applyDecision(
  playbook: ReadyPlaybook,
  before: State,
  draft: PlannedDraft | CallDraft,
  decision: Decision,
): Transition {
  checkRestored(playbook, before);
  const written = (move: Move) => withReceipt(playbook, before, move);
  return keepingEvidence(
    () =>
      written(
        draft.kind === 'planned' ? moveAfterPlan(playbook, draft, decision) : moveAfterCall(playbook, draft, decision),
      ),
    (why) => {
      const move = replanning(draft.state, why);
      return written(draft.kind === 'verified' ? withVerification(move, draft) : move);
    },
  );
}

/** It works even if the playbook or the state is invalid. */
export function cancel(playbook: ReadyPlaybook, state: State): Transition {
  checkPhase(state, 'cancel', ['ready', ...WAITING]);
  return withReceipt(playbook, state, stopped(state, 'cancelled', 'the job was cancelled'));
}

function checkState(playbook: ReadyPlaybook, state: State, input: string, phases: Phase[]): void {
  if (!(playbook.limits.maxCycles >= 1))
    throw new InvestigationError('zero_cycle_limit', 'maxCycles must be 1 or more');
  checkRestored(playbook, state);
  checkPhase(state, input, phases);
}

function checkPhase({ phase }: State, input: string, phases: Phase[]): void {
  if (!phases.includes(phase))
    throw new InvestigationError('invalid_transition', `an investigation that is ${phase} takes no ${input}`);
}

function phasesFor(input: Input): Phase[] {
  if (input.type === 'result') return [`awaiting_${input.stage}_evidence`];
  return input.type === 'review' ? ['awaiting_review'] : WAITING;
}

function situationOf(playbook: ReadyPlaybook, state: State, context: PlanningContext): Situation {
  return { playbook, context, state, assessment: assess(playbook, state.knowledge) };
}

function usageOf({ limits }: ReadyPlaybook, { cycles, transitions }: State): Usage {
  const { maxCycles, maxTransitions, maxSchedules } = limits;
  return { cycles, maxCycles, transitions, maxTransitions, maxSchedules };
}

/** If `work` fails, its error carries the transition that `keep` gives, so that the new evidence is still stored. */
function keepingEvidence<T>(work: () => T, keep: (why: string) => Transition): T {
  try {
    return work();
  } catch (error) {
    if (!(error instanceof InvestigationError)) throw error;
    throw new InvestigationError(error.code, error.message, keep(error.message));
  }
}

/**
 * Throws if the issued action may no longer start. A pause or a wait for approval can come between a command and its
 * call. A call that a person approved may start even if its evidence has expired since.
 */
export function checkIssued(playbook: ReadyPlaybook, state: State, context: PlanningContext, isApproved: boolean) {
  checkRestored(playbook, state);
  const { action, probe: probing, revision, isWaived } = caseOf(state);
  if (!probing && !isApproved && expire(state.knowledge, context.now).revision !== revision)
    throw new InvestigationError('plan_stale', 'evidence that it was planned on has expired');

  const situation = situationOf(playbook, state, context);
  const issued = actionOf(playbook, probing ?? action);
  const pending = probing ? undefined : issued.after.find((name) => !runOf(state, name)?.isDone);
  const blocker = probing
    ? findProbeBlocker(situation, issued, action)
    : (findBlocker(situation, issued, { isWaived }) ?? findUnverifiable(situation, issued));
  const why = blocker?.detail ?? (pending && `it now comes after ${pending}`);
  if (why) throw new InvestigationError('action_ineligible', why);
}

function withReceipt(playbook: ReadyPlaybook, before: State, { state: moved, lesson, ...rest }: Move): Transition {
  const state = { ...moved, steps: before.steps + 1 };
  const { evidence, expired, revision } = state.knowledge;
  const receipt = {
    step: state.steps,
    from: before.phase,
    to: state.phase,
    revision,
    evidence: evidence
      .slice(before.knowledge.evidence.length)
      .map(({ id, fact, value, source, reliability }) => ({ id, fact, value, source, reliability: reliability / ONE })),
    expired: expired.slice(before.knowledge.expired.length),
    beliefs: [...assess(playbook, state.knowledge).beliefs.values()],
    ...rest,
    spent: state.spent,
  };
  return { state, command: rest.command, receipt, ...(lesson && { lesson }) };
}
