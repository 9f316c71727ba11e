// Picks the evidence that mattered most, for the sentence on what was seen.
import { counted } from '../../kernel/base/text.js';
import type { Step } from '../labels.js';
import type { Verification } from '../receipts.js';
import { adviceIn, describeEvidence, isScalar, type Evidence } from './evidence.js';
import type { Names } from './names.js';
import { actionName, listOf } from './phrases.js';

const MAX_BEFORE = 4;
const MAX_AFTER = 2;

/** A verification, with the hypotheses that it settled and the evidence that it cites, or else all that came with it. */
export interface Check extends Verification {
  evidence: Evidence[];
  settled: string[];
  hasConfirmed: boolean;
}

export function checksIn(steps: Step[]): Check[] {
  return steps.flatMap(({ verification, evidence, beliefs }, at) => {
    if (!verification) return [];
    const before = new Map(steps[at - 1]?.beliefs.map(({ hypothesis, standing }) => [hypothesis, standing]));
    const settled = beliefs.filter(
      ({ hypothesis, standing }) =>
        ['confirmed', 'rejected', 'mended'].includes(standing) && standing !== before.get(hypothesis),
    );
    return {
      ...verification,
      evidence: evidence.filter(({ id }) => verification.cites.length === 0 || verification.cites.includes(id)),
      settled: settled.map(({ hypothesis }) => hypothesis),
      hasConfirmed: settled.some(({ standing }) => standing === 'confirmed'),
    };
  });
}

/** The last result of each action other than a fix, where that was no answer. */
export function failedChecks(checks: Check[], names: Names): Check[] {
  const last = new Map(checks.map((check) => [check.action, check]));
  return [...last.values()].filter(({ action, outcome }) => outcome === 'blocked' && !names.mends(action));
}

/** The newest advice that the evidence for this problem, or for its fix, came with. */
export function adviceOn(hypothesis: string, checks: Check[], names: Names): string | undefined {
  const own = checks.filter(
    ({ action, settled }) => settled.includes(hypothesis) || names.mends(action) === hypothesis,
  );
  const newest = own.findLast(({ evidence }) => evidence.length > 0);
  return newest?.evidence.map(adviceIn).find(Boolean);
}

/** Undefined if nothing was seen, and nothing was tried in vain. */
export function describeSeen(steps: Step[], checks: Check[], names: Names): string | undefined {
  const say = (some: Evidence[]) => [...new Set(some.flatMap((each) => describeEvidence(each, names) ?? []))];
  const cited = (some: Check[]) => some.flatMap(({ evidence }) => evidence);
  const diagnoses = checks.filter(({ action }) => !names.mends(action));
  const fixedAt = steps.findIndex(({ verification }) => verification && names.mends(verification.action));
  const earlier = latest((fixedAt < 0 ? steps : steps.slice(0, fixedAt)).flatMap(({ evidence }) => evidence));
  const failed = failedChecks(checks, names);

  const decisive = latest([...cited(diagnoses.filter(({ hasConfirmed }) => hasConfirmed)), ...cited(failed)]);
  const leading = decisive.length > 0 ? decisive : latest(cited(diagnoses.filter(({ settled }) => settled.length > 0)));
  const others = earlier.filter(({ fact }) => !leading.some((each) => each.fact === fact));
  const before = say([...leading, ...others.filter(({ value }) => leading.length === 0 || isScalar(value))]);
  const after = say(latest(cited(checks.filter(({ action }) => names.mends(action)))));
  const silent = failed.filter(({ evidence }) => evidence.length === 0).map(({ action }) => actionName(action));

  // Evidence never begins the sentence, since it may begin with a name, whose case matters.
  const parts = [
    ...before.slice(0, MAX_BEFORE).map((text, at) => (at === 0 ? `the checks showed: ${text}` : text)),
    ...after.slice(-MAX_AFTER).map((text, at) => (at === 0 ? `later: ${text}` : text)),
    ...(silent.length > 0 ? [`${listOf(silent)} could not be done`] : []),
  ];
  const unsaid = Math.max(0, before.length - MAX_BEFORE) + Math.max(0, after.length - MAX_AFTER);
  if (parts.length > 0) return `${parts.join('; ')}${unsaid > 0 ? ` (the steps have ${unsaid} more)` : ''}`;
  const count = steps.flatMap(({ evidence }) => evidence).length;
  return count > 0 ? `it took ${counted(count, 'measurement')}, which the steps list` : undefined;
}

function latest(evidence: Evidence[]): Evidence[] {
  return [...new Map(evidence.map((each) => [each.fact, each])).values()];
}
