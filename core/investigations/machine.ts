// The decision loop. It executes nothing and reads no clock: a state and an input give the next state, a command for its
// host, and a receipt.
import { adapt, probe } from './adaptation.js';
import { findBlocker, findProbeBlocker, findUnverifiable, type Situation } from './eligibility.js';
import { assess } from './beliefs.js';
import { ONE } from './fixed-point.js';
import { expire, observe } from './knowledge.js';
import { chooseNext } from './next-step.js';
import type { ReadyPlaybook } from './playbooks.js';
import type { Phase } from './receipts.js';
import { actionOf, checkRestored, InvestigationError, replanning, reviewing, runOf, stopped } from './state.js';
import type { IssuedAction, Input, Move, Result, Run, State, Transition, PlanningContext } from './state.js';
import { conclude, isProvisional, verify, wasUseful } from './verification.js';

const WAITING: Phase[] = ['awaiting_passive_evidence', 'awaiting_active_evidence', 'awaiting_review'];

export function advance(playbook: ReadyPlaybook, state: State, input: Input, context: PlanningContext): Transition {
  // Cancelling must work even if the playbook or the state is invalid.
  if (input.type !== 'cancel') {
    if (!(playbook.limits.maxCycles >= 1))
      throw new InvestigationError('zero_cycle_limit', 'maxCycles must be 1 or more');
    checkRestored(playbook, state);
  }
  const { phase } = state;
  if (!phasesFor(input).includes(phase))
    throw new InvestigationError('invalid_transition', `an investigation that is ${phase} takes no ${input.type}`);

  const host = { playbook, context };
  const written = (move: Move) => withReceipt(playbook, state, move);
  switch (input.type) {
    case 'plan': {
      const knowledge = expire(observe(state.knowledge, state.subject, input.observations ?? []), context.now);
      const observed = { ...state, knowledge };
      return committing(observed, written, () => chooseNext(situationOf(host, observed)));
    }
    case 'result':
      return takeResult(host, state, input, written);
    case 'review':
      return written(takeReview(state, input.isApproved));
    case 'withdrawn':
      return written(withdraw(host, state));
    case 'cancel':
      return written(stopped(state, 'cancelled', 'the job was cancelled'));
  }
}

function phasesFor(input: Input): Phase[] {
  if (input.type === 'result') return [`awaiting_${input.stage}_evidence`];
  const phases = { plan: ['ready'], review: ['awaiting_review'], withdrawn: WAITING, cancel: ['ready', ...WAITING] };
  return phases[input.type] as Phase[];
}

type Writer = (move: Move) => Transition;
type Host = Pick<Situation, 'playbook' | 'context'>;

function situationOf(host: Host, state: State): Situation {
  return { ...host, state, assessment: assess(host.playbook, state.knowledge) };
}

/** If `decide` fails, the error carries a transition to `reasoned`, so that the new evidence is still stored. */
function committing(reasoned: State, written: Writer, decide: () => Move): Transition {
  try {
    return written(decide());
  } catch (error) {
    if (!(error instanceof InvestigationError)) throw error;
    throw new InvestigationError(error.code, error.message, written(replanning(reasoned, error.message)));
  }
}

function caseOf(state: State): IssuedAction {
  if (!state.case) throw new InvestigationError('no_action_issued', 'no action was issued');
  return state.case;
}

function takeResult(host: Host, state: State, result: Result, written: Writer): Transition {
  const issued = caseOf(state);
  const action = actionOf(host.playbook, issued.action);
  const observed = observe(state.knowledge, state.subject, result.call === 'ok' ? result.observations : []);
  const fresh = observed.evidence.slice(state.knowledge.evidence.length);
  const known = new Set(issued.baseline);
  const baseline = observed.evidence.filter(({ id }) => known.has(id));
  const verification = verify(action, result, fresh, baseline);

  const isPassive = result.stage === 'passive';
  const outcome = isProvisional(action, verification) ? 'unknown' : verification.outcome;
  const useful = wasUseful(action, outcome);
  const earlier = runOf(state, action.name);
  const evidence = fresh.map(({ id }) => id);
  const run: Run = {
    action: action.name,
    outcome,
    isDone: earlier?.isDone === true || useful === true || (outcome === 'false_positive' && action.verifies.length > 0),
    mayHaveRun: isPassive ? result.call === 'unknown' && !action.isRead : earlier?.mayHaveRun === true,
    showed: isPassive ? fresh.map(({ fact }) => fact) : (earlier?.showed ?? []),
  };
  const next: State = {
    ...state,
    knowledge: conclude(observed, issued, outcome),
    runs: [...state.runs.filter((each) => each !== earlier), run],
    agenda: state.agenda.filter((each) => each.action !== action.name),
    spent: state.spent - (result.call === 'refused' ? issued.cost : 0),
  };
  const verified = isPassive ? { ...issued, baseline: [...issued.baseline, ...evidence] } : issued;
  // Experience is recorded only for a call that succeeded and whose verification has finished.
  const lessonOf = ({ state: moved }: Move) =>
    useful !== undefined && result.call === 'ok' && !moved.case && !isProvisional(action, verification)
      ? { lesson: { action: action.name, wasUseful: useful } }
      : {};
  return committing(
    next,
    (move) => written({ ...move, verification, ...lessonOf(move) }),
    () => adapt(situationOf(host, next), { issued: verified, action, call: result.call, verification }),
  );
}

/** An approval lets the investigation continue. It confirms no hypothesis: only verification does. */
function takeReview(state: State, isApproved: boolean): Move {
  if (!isApproved) return stopped(state, 'review_refused', 'the review was denied, or expired');
  const { action, waives } = state.review ?? {};
  const agenda = state.agenda.map((each) => (waives && each.action === action ? { ...each, isWaived: true } : each));
  const runs = state.runs.map((run) =>
    !waives && run.action === action && run.outcome === 'needs_review' ? { ...run, isDone: true } : run,
  );
  return replanning({ ...state, agenda, runs }, 'the review was approved');
}

/** Refunds a command that never started. Its cycle stays used, so withdrawals cannot repeat for ever. */
function withdraw(host: Host, state: State): Move {
  const { playbook } = host;
  if (state.review) {
    if (state.transitions < playbook.limits.maxTransitions)
      return reviewing({ ...state, transitions: state.transitions + 1 }, state.review);
    return stopped(state, 'adaptation_limit', 'its review was dropped again, and maxTransitions is reached');
  }
  const issued = caseOf(state);
  const refunded = { ...state, spent: state.spent - issued.cost };
  if (!issued.probe) return replanning(refunded, `${issued.action} was dropped before it began`);
  return probe(situationOf(host, refunded), issued);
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

  const situation = situationOf({ playbook, context }, state);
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
