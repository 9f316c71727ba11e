// Turns the workflow's decision about a plan into the next state, and words it for the receipt.
import { argsOf } from './action-args.js';
import { assess } from './beliefs.js';
import { describeCriterion } from './criteria.js';
import type { PlannedDraft } from './drafts.js';
import type { Choice } from './next-step.js';
import type { ReadyPlaybook } from './playbooks.js';
import { STOPS, type Decision, type StopReason } from './protocol.js';
import type { Exclusion } from './receipts.js';
import { describeUnsettled } from './reasoning.js';
import { actionOf, reviewing, stopped, unexpected, type Move, type State } from './state.js';

export function moveAfterPlan(playbook: ReadyPlaybook, draft: PlannedDraft, decision: Decision): Move {
  const { state, choice, ranking, passedOver } = draft;
  if (decision.next === 'stop') return stopAfterPlan(playbook, draft, decision.because);
  if (!choice || (decision.next !== 'execute' && decision.next !== 'review')) throw unexpected(decision, draft);
  const move =
    decision.next === 'review'
      ? reviewing(state, { action: choice.action, reason: choice.why, waives: true })
      : issue(playbook, state, choice);
  return explained({ ...move, ...(ranking && { ranking }) }, passedOver);
}

function stopAfterPlan(playbook: ReadyPlaybook, draft: PlannedDraft, because: StopReason): Move {
  const { state, choice, ranking, passedOver } = draft;
  const { objective, limits } = playbook;
  const stop = (why: string) => stopped(state, STOPS[because], why);
  if (because === 'objective_met') {
    const unneeded = { reason: 'nothing_to_learn', detail: 'the objective holds' } as const;
    const reasons = passedOver.map((each) => (each.reason === 'outranked' ? { ...each, ...unneeded } : each));
    return explained(stop(`the objective holds${objective ? `: ${describeCriterion(objective)}` : ''}`), reasons);
  }

  const ranked = ranking && { ranking };
  if (choice) {
    const { action } = choice;
    const detail =
      because === 'max_cycles' ? `maxCycles is ${limits.maxCycles}` : `maxTransitions is ${limits.maxTransitions}`;
    const move = stop(`${action} would be next, but ${detail}`);
    return explained({ ...move, ...ranked }, [{ action, reason: 'over_limit', detail }, ...passedOver]);
  }
  return explained({ ...stop(whyNothingRuns(playbook, state, because)), ...ranked }, passedOver);
}

function whyNothingRuns(playbook: ReadyPlaybook, state: State, because: StopReason): string {
  if (because === 'max_cost') return 'what is left to do costs more than is left of maxCost';
  if (because === 'all_settled') return 'every hypothesis is settled, and nothing is left to do';
  return `no action is eligible, and ${describeUnsettled(playbook, assess(playbook, state.knowledge))}`;
}

/** Every action but the one that the command names gets one reason: the first that is given for it. */
function explained(move: Move, reasons: Exclusion[]): Move {
  const met = new Set('action' in move.command ? [move.command.action] : []);
  return { ...move, passedOver: reasons.filter(({ action }) => !met.has(action) && met.add(action)) };
}

function issue(playbook: ReadyPlaybook, state: State, { action, origin, why }: Choice): Move {
  const { cost, mends, verifies } = actionOf(playbook, action);
  const assessment = assess(playbook, state.knowledge);
  const issued = {
    subject: state.subject,
    action,
    origin,
    claims: verifies.filter((hypothesis) => assessment.standing(hypothesis) === 'open'),
    mends,
    revision: state.knowledge.revision,
    cost,
    isWaived: origin === 'person',
    baseline: [...assessment.facts.values()].map(({ id }) => id),
    probe: null,
    probes: 0,
  };
  const totals = { cycles: state.cycles + 1, spent: state.spent + cost };
  return {
    state: { ...state, phase: 'awaiting_passive_evidence', case: issued, ...totals },
    command: { type: 'execute', action, args: argsOf(playbook, state, action) },
    origin,
    why,
  };
}
