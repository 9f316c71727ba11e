// The phase `reason`: what the evidence says about the investigation's goal.
import type { Assessment } from './beliefs.js';
import { evaluate, factsRead } from './criteria.js';
import type { ReadyPlaybook } from './playbooks.js';
import type { Reasoning } from './protocol.js';

export function reasoningOf(playbook: ReadyPlaybook, assessment: Assessment): Reasoning {
  const { objective } = playbook;
  return objective
    ? { isObjectiveMet: evaluate(objective, assessment).truth === true, isSettled: false }
    : { isObjectiveMet: false, isSettled: listUnsettled(playbook, assessment).length === 0 };
}

export function describeUnsettled(playbook: ReadyPlaybook, assessment: Assessment): string {
  if (playbook.objective) return 'the objective is not met';
  return `these are not settled: ${listUnsettled(playbook, assessment).join(', ')}`;
}

/** A hypothesis that is dormant only because an action failed to show its facts has not been ruled out. */
function listUnsettled(playbook: ReadyPlaybook, assessment: Assessment): string[] {
  const revealed = [...playbook.actions.values()].flatMap(({ reveals }) => reveals);
  const unsettled = [...playbook.hypotheses.values()].filter(({ name, when }) => {
    if (assessment.standing(name) !== 'dormant' || !when) return assessment.standing(name) === 'open';
    const isMissing = factsRead(when).some((fact) => revealed.includes(fact) && !assessment.facts.has(fact));
    return isMissing && evaluate(when, { ...assessment, isPartial: true }).truth === undefined;
  });
  return unsettled.map(({ name }) => name);
}
