// Whether an action may run. Planned actions, adaptive ones and probes all pass through here.
import type { Assessment } from './beliefs.js';
import { describeCriterion, evaluate } from './criteria.js';
import { isSuppressed } from './experience.js';
import { ONE, sum } from './fixed-point.js';
import type { ReadyAction, ReadyPlaybook } from './playbooks.js';
import type { Exclusion } from './receipts.js';
import { actionOf, runOf, type State, type PlanningContext } from './state.js';

export interface Situation {
  playbook: ReadyPlaybook;
  state: State;
  context: PlanningContext;
  assessment: Assessment;
}

export type Blocker = Omit<Exclusion, 'action'>;

/** An action with the prerequisites that are not done, in the order in which they run. */
export interface Path {
  first: ReadyAction;
  /** The total for all the steps, including their probes. */
  cost: number;
  risk: number;
}

export function isBlocker(value: object): value is Blocker {
  return 'reason' in value;
}

/** A blocker that a review can waive: too much risk, or past experience. */
export function findWaivable({ playbook, context }: Situation, action: ReadyAction): Blocker | undefined {
  const { name, risk, learns } = action;
  const { memory, limits } = playbook;
  if (risk > limits.maxRisk)
    return { reason: 'over_risk', detail: `its risk of ${risk / ONE} is over the ceiling of ${limits.maxRisk / ONE}` };
  if (memory && learns && isSuppressed(context.experience.get(name), memory, context.now))
    return { reason: 'suppressed_by_experience', detail: 'it has been of no use for this subject, time after time' };
  return undefined;
}

function findForbidden({ context }: Situation, { name }: ReadyAction): Blocker | undefined {
  if (context.denied.includes(name)) return { reason: 'denied_by_policy', detail: 'policy denies it to this user' };
  if (context.suppressed.includes(name)) return { reason: 'suppressed', detail: "the playbook's suppress names it" };
  return undefined;
}

/** Blocks an action whose probe may not run. The probe's `requires` is skipped: the action may reveal those facts. */
export function findUnverifiable(situation: Situation, { name, active }: ReadyAction): Blocker | undefined {
  const probe = active && actionOf(situation.playbook, active.probe);
  const blocker = probe && (findForbidden(situation, probe) ?? findWaivable(situation, probe));
  if (!blocker) return undefined;
  return { reason: 'prerequisite_unavailable', detail: `${name} needs the probe ${probe.name}, and ${blocker.detail}` };
}

/** Why the action itself may not run. With `isPartial`, a prerequisite may still reveal the facts that it requires. */
export function findBlocker(
  situation: Situation,
  action: ReadyAction,
  { isWaived = false, isPartial = false } = {},
): Blocker | undefined {
  const { state, assessment } = situation;
  const { name, requires, mends } = action;
  const forbidden = findForbidden(situation, action);
  if (forbidden) return forbidden;
  if (runOf(state, name)?.mayHaveRun)
    return { reason: 'may_have_run', detail: 'its last call may have had its effect' };
  if (mends && assessment.standing(mends) !== 'confirmed')
    return { reason: 'requirement_unmet', detail: `it mends ${mends}, which is ${assessment.standing(mends)}` };
  if (requires && !(evaluate(requires, { ...assessment, isPartial }).truth ?? isPartial))
    return { reason: 'requirement_unmet', detail: `it requires ${describeCriterion(requires)}` };
  return isWaived ? undefined : findWaivable(situation, action);
}

export function findClosedHypothesis({ assessment }: Situation, { hypothesis }: ReadyAction): Blocker | undefined {
  const standing = hypothesis && assessment.standing(hypothesis);
  if (!standing || standing === 'open' || standing === 'confirmed') return undefined;
  return { reason: 'hypothesis_not_open', detail: `${hypothesis} is ${standing}` };
}

export function findOverBudget({ playbook, state }: Situation, cost: number): Blocker | undefined {
  const left = playbook.limits.maxCost - state.spent;
  return cost > left ? { reason: 'over_budget', detail: `it costs ${cost}, and ${left} is left` } : undefined;
}

/** Finds the action's pending prerequisites and total cost. A waiver covers the action, never its prerequisites. */
export function findPath(situation: Situation, action: ReadyAction, isWaived = false): Path | Blocker {
  const { playbook, state } = situation;
  const done = new Set(state.runs.flatMap(({ action: name, isDone }) => (isDone ? name : [])));
  const isPending = (name: string) => !done.has(name);
  const steps = new Set<ReadyAction>();
  const met = new Set(done);
  const visit = (step: ReadyAction) => {
    met.add(step.name);
    for (const name of step.after) if (!met.has(name)) visit(actionOf(playbook, name));
    steps.add(step);
  };
  visit(action);

  const check = (step: ReadyAction, options: Parameters<typeof findBlocker>[2]) =>
    findBlocker(situation, step, options) ?? findUnverifiable(situation, step);
  const own = check(action, { isWaived, isPartial: steps.size > 1 });
  if (own) return own;
  for (const step of [...steps].slice(0, -1)) {
    const outcome = runOf(state, step.name)?.outcome;
    const why = outcome ? `its outcome was ${outcome}` : check(step, { isPartial: step.after.some(isPending) })?.detail;
    if (why) return { reason: 'prerequisite_unavailable', detail: `it comes after ${step.name}, and ${why}` };
  }
  const [first = action] = steps;
  const costs = [...steps].map(({ cost, active }) => cost + (active ? actionOf(playbook, active.probe).cost : 0));
  return { first, cost: sum(costs), risk: Math.max(...[...steps].map(({ risk }) => risk)) };
}

/** Authorises an action that an `adapt` rule asked for. Unlike a planned action, it may have run before. */
export function authorise(situation: Situation, action: ReadyAction, isWaived: boolean): Path | Blocker {
  const path = findClosedHypothesis(situation, action) ?? findPath(situation, action, isWaived);
  return isBlocker(path) ? path : (findOverBudget(situation, path.cost) ?? path);
}

/** A probe runs at once or not at all, so its prerequisites must be done already, or be the action that it verifies. */
export function findProbeBlocker(situation: Situation, probe: ReadyAction, verified: string): Blocker | undefined {
  const pending = probe.after.find((name) => name !== verified && !runOf(situation.state, name)?.isDone);
  if (pending) return { reason: 'prerequisite_unavailable', detail: `it comes after ${pending}, which is not done` };
  return findBlocker(situation, probe);
}
