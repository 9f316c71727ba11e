import { applyDecision, cancel, examine, propose, reason } from '../../../core/investigations/machine.js';
import type { Observation } from '../../../core/investigations/knowledge.js';
import type { ReadyPlaybook } from '../../../core/investigations/playbooks.js';
import type { Input, PlanningContext, State, Transition } from '../../../core/investigations/state.js';
import { decideAfterCall, decideAfterPlan } from '../../../workflows/investigations/decisions.js';

type Event = Input | { type: 'plan'; observations?: Observation[] } | { type: 'cancel' };

/** One step of the decision loop without servers: the activities' work, with the workflow's own decision in between. */
export function advance(playbook: ReadyPlaybook, state: State, event: Event, context: PlanningContext): Transition {
  if (event.type === 'cancel') return cancel(playbook, state);
  if (event.type !== 'plan') {
    const { draft, summary } = examine(playbook, state, event, context);
    return applyDecision(playbook, state, draft, decideAfterCall(summary));
  }
  const reasoned = reason(playbook, state, event.observations ?? [], context.now);
  const { draft, summary } = propose(playbook, state, reasoned.draft, context);
  return applyDecision(playbook, state, draft, decideAfterPlan(reasoned.summary, summary));
}
