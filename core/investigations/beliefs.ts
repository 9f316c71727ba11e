import { evaluate, type View } from './criteria.js';
import { ONE, sum, times, uncertain } from './fixed-point.js';
import { factsIn, verdictOn, type Knowledge } from './knowledge.js';
import type { ReadyHypothesis, ReadyPlaybook, ReadySign } from './playbooks.js';
import type { Belief, Standing } from './receipts.js';

/** Open hypotheses of which at most one is true. */
export interface Question {
  hypotheses: string[];
  /** In millionths: each one's, and last that of none of them. */
  chances: number[];
}

/** Everything derived from the knowledge. It is recomputed each time, so seeing evidence again changes nothing. */
export interface Assessment extends View {
  beliefs: Map<string, Belief>;
  questions: Question[];
  /** The signs that nothing has shown or ruled out. */
  unread: ReadySign[];
  standing(hypothesis: string): Standing | undefined;
}

interface Reading {
  sign: ReadySign;
  seen: boolean;
  reliability: number;
  evidence: string[];
}

export function assess({ signs, rivalries }: ReadyPlaybook, knowledge: Knowledge): Assessment {
  const facts = factsIn(knowledge);
  const readings = signs.flatMap((sign): Reading | [] => {
    const { truth, cites, reliability } = evaluate(sign.when, { facts, isPartial: true });
    return truth === undefined ? [] : { sign, seen: truth, reliability, evidence: cites.map(({ id }) => id) };
  });
  const view: View = { facts, standing: (hypothesis) => verdictOn(knowledge, hypothesis) };
  const weighed = rivalries.map((rivals) => weigh(rivals, view, readings));
  const beliefs = new Map(weighed.flatMap((each) => each.beliefs.map((belief) => [belief.hypothesis, belief])));
  return {
    facts,
    beliefs,
    questions: weighed.flatMap(({ question }) => (question.hypotheses.length > 0 ? question : [])),
    unread: signs.filter((sign) => !readings.some((reading) => reading.sign === sign)),
    standing: (hypothesis) => beliefs.get(hypothesis)?.standing,
  };
}

/** The chance that a source reports a sign. An unreliable report is modelled as a coin toss. */
export function chanceOfSign(sign: ReadySign, hypothesis: string | undefined, reliability: number): number {
  const likelihood = sign.likelihood.get(hypothesis ?? '') ?? sign.otherwise;
  return uncertain(times(reliability, likelihood) + times(ONE - reliability, ONE / 2));
}

/** Bayes' rule over the rivals and "none of these", which also takes the priors of dormant hypotheses. */
function weigh(rivals: ReadyHypothesis[], view: View, all: Reading[]): { beliefs: Belief[]; question: Question } {
  const isDecided = rivals.some(({ name }) => ['confirmed', 'mended'].includes(view.standing?.(name) ?? ''));
  const standingOf = ({ name, when }: ReadyHypothesis): Standing =>
    view.standing?.(name) ?? (isDecided ? 'displaced' : when && !evaluate(when, view).truth ? 'dormant' : 'open');
  const open = rivals.filter((each) => standingOf(each) === 'open');
  const rest = Math.max(0, ONE - sum(rivals.map((each) => (standingOf(each) === 'dormant' ? 0 : each.prior))));

  const readings = all.filter(({ sign }) => open.some(({ name }) => sign.likelihood.has(name)));
  const weights = [...open, { name: undefined, prior: rest }].map(({ name, prior }) =>
    readings.reduce((weight, { sign, seen, reliability }) => {
      const chance = chanceOfSign(sign, name, reliability);
      return weight * BigInt(seen ? chance : ONE - chance);
    }, BigInt(prior)),
  );
  const total = weights.reduce((a, b) => a + b) || 1n;
  const chances = weights.map((weight, at) => {
    const chance = Number((weight * BigInt(ONE) + total / 2n) / total);
    return at < open.length ? uncertain(chance) : chance;
  });

  const beliefs = rivals.map((each): Belief => {
    const standing = standingOf(each);
    const chance = chances[open.indexOf(each)] ?? (standing === 'confirmed' || standing === 'mended' ? ONE : 0);
    const signs = readings.flatMap(({ sign, seen, evidence }) =>
      standing === 'open' && sign.likelihood.has(each.name) ? { sign: sign.name, seen, evidence } : [],
    );
    return { hypothesis: each.name, standing, confidence: chance / ONE, signs };
  });
  return { beliefs, question: { hypotheses: open.map(({ name }) => name), chances } };
}
