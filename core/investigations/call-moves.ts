// Turns the workflow's decision about a call that has ended into the next state, and words it for the receipt.
import { argsOf } from './action-args.js';
import type { CallDraft, Probing, VerifiedDraft } from './drafts.js';
import { expire } from './knowledge.js';
import type { ReadyPlaybook } from './playbooks.js';
import { probeWaitMs } from './probe-waits.js';
import { STOPS, type Decision } from './protocol.js';
import type { ActionOutcome } from './receipts.js';
import { actionOf, replanning, reviewing, stopped, unexpected, type Move, type State } from './state.js';
import { actionName } from './wording/phrases.js';

/** What a reviewer is told of an action, if the rule gives no reason. */
const REVIEWED: Record<ActionOutcome, string> = {
  success: 'gave the result that it was looking for',
  false_positive: 'showed that the early signs were misleading',
  confirmed_negative: 'did not give the result that it was looking for',
  blocked: 'could not be done, or could not be checked',
  unknown: 'gave no clear answer',
  needs_review: 'gave a result that a person should look at',
};

export function moveAfterCall(playbook: ReadyPlaybook, draft: CallDraft, decision: Decision): Move {
  const { state } = draft;
  switch (draft.kind) {
    case 'verified':
      return withVerification(adapt(playbook, draft, decision), draft);
    case 'reviewed':
      return decision.next === 'stop'
        ? stopped(state, STOPS[decision.because], 'the review was denied, or expired')
        : replanning(passReview(state), 'the review was approved');
    case 'dropped_review':
      if (decision.next === 'stop')
        return stopped(state, STOPS[decision.because], 'its review was dropped again, and maxTransitions is reached');
      if (!state.review) throw unexpected(decision, draft);
      return reviewing({ ...state, transitions: state.transitions + 1 }, state.review);
    case 'dropped_call':
      return (
        moveAboutProbe(playbook, state, draft, decision) ??
        replanning(state, `${draft.issued.action} was dropped before it began`)
      );
  }
}

/** Experience is recorded only once the action's verification has finished. */
export function withVerification(move: Move, { verification, wasUseful }: VerifiedDraft): Move {
  const isLearnt = wasUseful !== undefined && !move.state.case;
  return { ...move, verification, ...(isLearnt && { lesson: { action: verification.action, wasUseful } }) };
}

function adapt(playbook: ReadyPlaybook, draft: VerifiedDraft, decision: Decision): Move {
  if (decision.next === 'stop' && decision.because === 'max_transitions') {
    const why = `it has adapted to ${playbook.limits.maxTransitions} outcomes, which is maxTransitions`;
    return stopped(draft.state, STOPS[decision.because], why);
  }
  const state = { ...draft.state, transitions: draft.state.transitions + 1 };
  const move = moveAboutProbe(playbook, state, draft, decision) ?? follow(playbook, { ...draft, state }, decision);
  // A probe still sees the facts that its action was planned on, however long an approval took.
  const knowledge = move.state.case ? state.knowledge : expire(state.knowledge, draft.at);
  return { ...move, state: { ...move.state, knowledge }, directive: decision.directive };
}

function follow(playbook: ReadyPlaybook, draft: VerifiedDraft, decision: Decision): Move {
  const { state, verification, reviewReason } = draft;
  const { action, outcome } = verification;
  const cause = `${action} came out ${outcome}`;
  switch (decision.next) {
    case 'stop': {
      const limit = `${draft.target} was scheduled ${playbook.limits.maxSchedules} times, which is maxSchedules`;
      return stopped(state, STOPS[decision.because], decision.because === 'max_schedules' ? limit : cause);
    }
    case 'replan':
      return replanning(state, cause);
    case 'review': {
      const reason = reviewReason ?? `${actionName(action)} ${REVIEWED[outcome]}. Approve to go on.`;
      return reviewing(state, { action, reason, waives: false });
    }
    case 'schedule':
      return replanning(schedule(state, decision.action), `${cause}, so ${decision.action} is next`, decision.waitMs);
    default:
      throw unexpected(decision, draft);
  }
}

/** Puts the action first on the agenda. It is authorised when its turn comes, under the policy at that time. */
function schedule(state: State, action: string): State {
  // A review's waiver is for the next action only, so it is cleared when another action goes first.
  const names = new Set([action, ...state.agenda.map((each) => each.action)]);
  const agenda = [...names].map((name) => ({ action: name, isWaived: false }));
  return { ...state, agenda, scheduled: [...state.scheduled, action] };
}

/** An approval lets the investigation continue. It confirms no hypothesis: only verification does. */
function passReview(state: State): State {
  const { action, waives } = state.review ?? {};
  const agenda = state.agenda.map((each) => (waives && each.action === action ? { ...each, isWaived: true } : each));
  const runs = state.runs.map((run) =>
    !waives && run.action === action && run.outcome === 'needs_review' ? { ...run, isDone: true } : run,
  );
  return { ...state, agenda, runs };
}

/** Starts the probe, or says why it does not run. Undefined if the decision is about something else. */
function moveAboutProbe(playbook: ReadyPlaybook, state: State, probing: Probing, decision: Decision): Move | undefined {
  const { issued, probeExclusion } = probing;
  const { name, active } = actionOf(playbook, issued.action);
  const because = 'because' in decision ? decision.because : undefined;
  if (because === 'max_probes')
    return stopped(
      state,
      STOPS[because],
      `${name} was probed ${playbook.limits.maxSchedules} times, which is maxSchedules`,
    );
  if (decision.next !== 'probe' && because !== 'unverifiable' && because !== 'max_cost') return undefined;
  if (!active) return replanning(state, `${name} no longer has a probe`);

  if (decision.next !== 'probe') {
    const runs = state.runs.map((run) => (run.action === name ? { ...run, outcome: 'blocked' as const } : run));
    const [blocked, why] = [{ ...state, runs }, `${name} cannot be verified without ${active.probe}`];
    const move = because === 'max_cost' ? stopped(blocked, STOPS[because], why) : replanning(blocked, why);
    return { ...move, passedOver: probeExclusion ? [probeExclusion] : [] };
  }
  const { name: probe, cost } = actionOf(playbook, active.probe);
  const waitMs = decision.waitMs ?? probeWaitMs(playbook, name, active);
  return {
    state: {
      ...state,
      phase: 'awaiting_active_evidence',
      case: { ...issued, cost, probe, probes: issued.probes + 1 },
      spent: state.spent + cost,
    },
    command: { type: 'collect_active_evidence', action: probe, args: argsOf(playbook, state, probe), waitMs },
    origin: 'probe',
    why: `to verify ${name}`,
  };
}
