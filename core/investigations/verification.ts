import { CALL_PROBLEMS } from './call-problems.js';
import { canSettle, describeCriterion, evaluate, VERDICTS, type View } from './criteria.js';
import type { Verdicts } from './definitions.js';
import type { VerifiedDraft } from './drafts.js';
import { latestOf, observe, settle, verdictOn, type Evidence, type Knowledge } from './knowledge.js';
import type { ReadyAction } from './playbooks.js';
import type { ActionOutcome, Verification } from './receipts.js';
import { caseOf, runOf, type IssuedAction, type Result, type Run, type State } from './state.js';

type TakenResult = Pick<VerifiedDraft, 'state' | 'issued' | 'verification' | 'wasUseful'>;

/** Adds a call's evidence to the state, verifies it, and settles the hypotheses that the outcome is about. */
export function takeResult(action: ReadyAction, state: State, result: Result): TakenResult {
  const issued = caseOf(state);
  const observed = observe(state.knowledge, state.subject, result.call === 'ok' ? result.observations : []);
  const fresh = observed.evidence.slice(state.knowledge.evidence.length);
  const known = new Set(issued.baseline);
  const baseline = observed.evidence.filter(({ id }) => known.has(id));
  const verification = verify(action, result, fresh, baseline);

  const isPassive = result.stage === 'passive';
  const isFinal = !isProvisional(action, verification);
  const outcome = isFinal ? verification.outcome : 'unknown';
  const useful = wasUseful(action, outcome);
  const earlier = runOf(state, action.name);
  const run: Run = {
    action: action.name,
    outcome,
    isDone: earlier?.isDone === true || useful === true || (outcome === 'false_positive' && action.verifies.length > 0),
    mayHaveRun: isPassive ? result.call === 'unknown' && !action.isRead : earlier?.mayHaveRun === true,
    showed: isPassive ? fresh.map(({ fact }) => fact) : (earlier?.showed ?? []),
  };
  return {
    state: {
      ...state,
      knowledge: conclude(observed, issued, outcome),
      runs: [...state.runs.filter((each) => each !== earlier), run],
      agenda: state.agenda.filter((each) => each.action !== action.name),
      spent: state.spent - (result.call === 'refused' ? issued.cost : 0),
    },
    issued: isPassive ? { ...issued, baseline: [...issued.baseline, ...fresh.map(({ id }) => id)] } : issued,
    verification,
    wasUseful: result.call === 'ok' && isFinal ? useful : undefined,
  };
}

/** Decides the outcome from `fresh`, the evidence of this call. Earlier evidence serves only as a baseline. */
function verify(action: ReadyAction, result: Result, fresh: Evidence[], baseline: Evidence[]): Verification {
  const { stage, call } = result;
  function verdict(outcome: ActionOutcome, why: string, cites: Evidence[] = []): Verification {
    return { action: action.name, stage, outcome, cites: cites.map(({ id }) => id), why };
  }
  if (call !== 'ok') return verdict(call === 'unknown' ? 'unknown' : 'blocked', CALL_PROBLEMS[call]);

  const verdicts = action[stage];
  const view: View = { facts: latestOf(fresh), baseline: latestOf(baseline) };
  for (const [name, outcome] of Object.entries(VERDICTS)) {
    const criterion = verdicts?.[name as keyof Verdicts];
    const found = criterion && evaluate(criterion, view);
    if (!criterion || !found?.truth) continue;
    if (stage === 'active' && found.cites.length === 0) return verdict('unknown', 'the probe showed nothing new');
    return verdict(outcome, describeCriterion(criterion), found.cites);
  }
  if (canSettle(verdicts) || stage === 'active') return verdict('unknown', 'none of its verdicts holds');
  if (action.active) return verdict('unknown', 'only its probe can tell');
  if (fresh.length === 0 && action.reveals.length > 0) return verdict('unknown', 'it showed nothing');
  return verdict('success', 'it ran', fresh);
}

/** The outcome of an action with a probe is not final until the probe has run. */
export function isProvisional({ active }: ReadyAction, { stage, outcome }: Verification): boolean {
  return active !== undefined && stage === 'passive' && (outcome === 'success' || outcome === 'unknown');
}

/** The one place where a hypothesis is confirmed, rejected or mended. */
function conclude(knowledge: Knowledge, { claims, mends }: IssuedAction, outcome: ActionOutcome): Knowledge {
  if (outcome === 'success') return settle(settle(knowledge, claims, 'confirmed'), mends ? [mends] : [], 'mended');
  if (outcome !== 'false_positive' && outcome !== 'confirmed_negative') return knowledge;
  // A rule may probe again after a success, to see whether the remedy lasted.
  const relapsed = mends && verdictOn(knowledge, mends) === 'mended' ? [mends] : [];
  return settle(settle(knowledge, claims, 'rejected'), relapsed, 'confirmed');
}

/** Rejecting a hypothesis counts as useful. Undefined for an outcome that says nothing about the action. */
function wasUseful({ verifies }: ReadyAction, outcome: ActionOutcome): boolean | undefined {
  if (outcome === 'blocked' || outcome === 'needs_review') return undefined;
  return outcome === 'success' || (outcome === 'confirmed_negative' && verifies.length > 0);
}
