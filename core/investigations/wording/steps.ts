// One step in plain words. The console and the CLI both show these.
import { capitalize } from '../../kernel/base/text.js';
import type { Step } from '../labels.js';
import { CALL_PROBLEMS } from '../call-problems.js';
import type { Origin, Verification } from '../receipts.js';
import { describeEvidence } from './evidence.js';
import type { Names } from './names.js';
import { actionName, grouped, inWords, listOf, quote, sentence, whyNotChosen, whyStopped } from './phrases.js';

/** How older builds worded a review for which the playbook gave no reason. */
const OLDER_REASON = /^(\S+ came out |A rule asks for )/;

const SOURCES: Record<Origin, string> = {
  planner: 'The planner',
  rule: 'A rule of the playbook',
  probe: 'The check that follows an earlier step',
  person: "A person's review",
};

export interface StepDetails {
  saw: string[];
  /** What came of the last action, unless the title says it. */
  result: string | undefined;
  /** What the chosen action does, in its tool's words. */
  purpose: string | undefined;
  /** Where the chosen action came from. Older builds did not record it. */
  source: string | undefined;
  why: string | undefined;
  notChosen: [actions: string, why: string][];
}

/** `formatWait` gives a length of time in the reader's format. */
export function titleOf(step: Step, names: Names, formatWait: (ms: number) => string): string {
  const { command, verification } = step;
  const wait = 'waitMs' in command && command.waitMs >= 1000 ? formatWait(command.waitMs) : undefined;
  switch (command.type) {
    case 'execute':
      return `Chose ${actionName(command.action)}${aimOf(command.action, step, names)}`;
    case 'collect_active_evidence':
      return `Chose to check the result with ${actionName(command.action)}${wait ? `, after ${wait}` : ''}`;
    case 'replan':
      return `${verification ? resultOf(verification, step, names) : 'Went back to choose a step'}${wait ? `; waits ${wait}` : ''}`;
    case 'await_review':
      return 'Asked a person whether to go on';
    case 'complete':
      return 'Finished';
    case 'halt':
      return `Stopped, because ${whyStopped(command.stop)}`;
    default:
      // From a newer server.
      return 'Went on';
  }
}

/** Of the actions that were passed over for one reason. The technical details have them all. */
const MOST_NAMED = 4;

export function detailsOf(step: Step, names: Names): StepDetails {
  const { command, evidence, verification, passedOver = [] } = step;
  const purpose = command.type === 'await_review' || !('action' in command) ? undefined : names.purpose(command.action);
  const why = reasonFor(step);
  return {
    saw: evidence.map((each) => describeEvidence(each, names) ?? `${names.fact(each.fact)} (several measurements)`),
    result: verification && command.type !== 'replan' ? sentence(resultOf(verification, step, names)) : undefined,
    purpose,
    source: step.origin && SOURCES[step.origin],
    why: why && sentence(why),
    notChosen: grouped(passedOver.map(({ action, reason }) => [inWords(action), whyNotChosen(reason)])).map(
      ([reason, actions]) => [
        capitalize(actions.length > MOST_NAMED + 1 ? listOf(actions, MOST_NAMED) : actions.join(', ')),
        reason,
      ],
    ),
  };
}

function aimOf(action: string, step: Step, names: Names): string {
  const mends = names.mends(action);
  if (mends) return `, to fix ${quote(names.problem(mends))}`;
  const tested = problemsOf(action, step, names, ['open']);
  return tested && `, to test ${tested}`;
}

/** Those that the action verifies and that have one of these standings, as a list. */
function problemsOf(action: string, { beliefs }: Step, names: Names, standings: string[]): string {
  const verified = beliefs.filter(({ hypothesis }) => names.verifies(action).includes(hypothesis));
  const matching = verified.filter(({ standing }) => standings.includes(standing));
  return listOf(matching.map(({ hypothesis }) => quote(names.problem(hypothesis))));
}

function resultOf({ action, stage, outcome, why }: Verification, step: Step, names: Names): string {
  const name = actionName(action);
  const isProbed = stage === 'active';
  if (isProbed && (outcome === 'blocked' || outcome === 'unknown')) return `The result of ${name} could not be checked`;
  if (why === CALL_PROBLEMS.failed) return `${name} failed`;
  if (why === CALL_PROBLEMS.refused) return `${name} was not allowed to run`;
  if (why === CALL_PROBLEMS.unknown) return `It is not known what ${name} did`;
  if (outcome === 'blocked') return `${name} could not do its work`;
  if (outcome === 'needs_review') return `The result of ${name} needs a person to look at it`;
  if (!isProbed && step.command.type === 'collect_active_evidence') return `${name} ran`;
  if (outcome === 'unknown') return `${name} gave no clear answer`;

  const mends = names.mends(action);
  const fault = mends && quote(names.problem(mends));
  if (outcome === 'success') {
    if (fault && isProbed) return `A check afterwards showed that ${name} fixed ${fault}`;
    const confirmed = problemsOf(action, step, names, ['confirmed']);
    return confirmed
      ? `${name} confirmed ${confirmed}`
      : isProbed
        ? `A check afterwards bore out ${name}`
        : `${name} ran`;
  }
  if (fault) return `${name} did not fix ${fault}`;
  const rejected = problemsOf(action, step, names, ['rejected']);
  return rejected ? `${name} ruled out ${rejected}` : `${name} did not give the result that it was looking for`;
}

function reasonFor({ command, ranking = [], directive, from, why, origin }: Step): string | undefined {
  if (command.type === 'await_review') return OLDER_REASON.test(command.reason) ? undefined : command.reason;
  if (command.type === 'complete')
    return directive || why.startsWith('the objective') ? 'its goal was reached' : 'nothing was left to try';
  if (command.type === 'replan' && from === 'awaiting_review') return 'it was given permission to go on';
  if (command.type !== 'execute') return undefined;
  if (origin === 'person') return 'the playbook calls for it, and a person allowed it in a review';
  const [best, second] = ranking;
  if (!best) return 'the playbook calls for it after an earlier result';
  if (best.action !== command.action) return `${actionName(best.action)} needs it first`;
  if (!second) return 'it was the only useful step that it could take';
  return `it was expected to ${best.basis === 'information' ? 'tell' : 'help'} the most for its cost and risk`;
}
