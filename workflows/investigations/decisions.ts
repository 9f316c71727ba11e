// The decision loop's transitions, limits and stop conditions. They are workflow code, so a change needs `patched()`.
import type {
  Decision,
  Finding,
  NextDirective,
  ProbeStatus,
  Proposal,
  Reasoning,
  StopReason,
  Target,
  Usage,
  Verified,
} from '../../core/investigations/protocol.js';

function stop(because: StopReason): Decision {
  return { next: 'stop', because };
}

/** An action that a rule asked for comes first, then the objective, then the planner's choice. */
export function decideAfterPlan({ isObjectiveMet, isSettled }: Reasoning, proposal: Proposal): Decision {
  const { choice, isOverBudget, usage } = proposal;
  if (isObjectiveMet && (!choice || choice.origin === 'planner')) return stop('objective_met');
  if (!choice) return stop(isOverBudget ? 'max_cost' : isSettled ? 'all_settled' : 'nothing_eligible');
  if (usage.cycles >= usage.maxCycles) return stop('max_cycles');
  // An action is not started unless there is a transition left for its outcome, and another for its probe's.
  if (usage.transitions + (choice.hasProbe ? 2 : 1) > usage.maxTransitions) return stop('max_transitions');
  return { next: choice.needsReview ? 'review' : 'execute' };
}

export function decideAfterCall(finding: Finding): Decision {
  const { usage } = finding;
  const hasTransitionLeft = usage.transitions < usage.maxTransitions;
  switch (finding.kind) {
    case 'result': {
      if (!hasTransitionLeft) return stop('max_transitions');
      const directive = finding.directive ?? defaultDirective(finding);
      return { ...follow(directive, finding, usage), directive: { do: directive.do, rule: directive.rule } };
    }
    case 'review':
      return finding.isApproved ? { next: 'replan' } : stop('review_refused');
    // Its cycle stays used, so an action cannot be dropped and planned again for ever.
    case 'dropped_action':
      return { next: 'replan' };
    case 'dropped_probe':
      return probe(finding.probe, usage);
    case 'dropped_review':
      return hasTransitionLeft ? { next: 'review' } : stop('max_transitions');
  }
}

function defaultDirective({ isProvisional, outcome }: Verified): NextDirective {
  if (isProvisional) return { do: 'verify_actively', rule: null };
  return { do: outcome === 'needs_review' ? 'ask_person' : 'replan', rule: null };
}

function follow(directive: NextDirective, verified: Verified, usage: Usage): Decision {
  switch (directive.do) {
    case 'complete':
      return stop('rule_completes');
    case 'halt':
      return stop('rule_halts');
    case 'replan':
      return { next: 'replan' };
    case 'ask_person':
      return { next: 'review' };
    case 'verify_actively':
      return probe(verified.probe, usage);
    case 'schedule':
      return schedule(directive.target, usage);
    case 'retry':
      // If it was the probe that failed, retry only the probe. Running the action again would repeat its effect.
      return verified.hasProbeFailed
        ? probe(verified.probe, usage, directive.target.waitMs)
        : schedule(directive.target, usage);
  }
}

function schedule({ action, times, waitMs }: Target, usage: Usage): Decision {
  return times >= usage.maxSchedules ? stop('max_schedules') : { next: 'schedule', action, waitMs };
}

function probe({ times, obstacle }: ProbeStatus, usage: Usage, waitMs?: number): Decision {
  if (obstacle === 'no_probe') return { next: 'replan', because: 'unverifiable' };
  if (times >= usage.maxSchedules) return stop('max_probes');
  if (obstacle === 'over_budget') return stop('max_cost');
  return obstacle ? { next: 'replan', because: 'unverifiable' } : { next: 'probe', waitMs };
}
