import { chanceOfSign, type Assessment, type Question } from './beliefs.js';
import { factsRead } from './criteria.js';
import { entropy, ONE, sum, times } from './fixed-point.js';
import type { ReadyAction } from './playbooks.js';

/** More signs than this, of one action on one question, are not foreseen. They count once they are seen. */
const MAX_SIGNS = 6;

/** What an action could show about one question. */
export interface Forecast {
  signs: string[];
  /** The places, in the question, of the hypotheses that it would confirm if they were true. */
  confirms: number[];
  /** For each thing that it might show short of confirming: its chance under each of the question's answers. */
  outcomes: number[][];
}

/** Undefined if it has no bearing on the question. Verification is taken to come to a verdict. */
export function forecast(action: ReadyAction, question: Question, { unread, facts }: Assessment): Forecast | undefined {
  const signs = unread
    .filter(({ when, likelihood }) => {
      const needed = factsRead(when).filter((fact) => !facts.has(fact));
      const isShown = needed.length > 0 && needed.every((fact) => action.reveals.includes(fact));
      return isShown && question.hypotheses.some((name) => likelihood.has(name));
    })
    .slice(0, MAX_SIGNS);
  const confirms = question.hypotheses.flatMap((name, at) => (action.verifies.includes(name) ? at : []));
  if (signs.length === 0 && confirms.length === 0) return undefined;

  let outcomes = [question.chances.map((_, at): number => (confirms.includes(at) ? 0 : ONE))];
  for (const sign of signs) {
    const seen = question.chances.map((_, at) => chanceOfSign(sign, question.hypotheses[at], action.reliability));
    outcomes = outcomes.flatMap((outcome) => [
      outcome.map((chance, at) => times(chance, seen[at] ?? 0)),
      outcome.map((chance, at) => times(chance, ONE - (seen[at] ?? 0))),
    ]);
  }
  return { signs: signs.map(({ name }) => name), confirms, outcomes };
}

/** The mutual information of the answer and what the action shows, in millionths of a bit. */
export function expectedGain({ chances }: Question, { confirms, outcomes }: Forecast): number {
  const confirmed = sum(confirms.map((at) => chances[at] ?? 0));
  const shown = outcomes.map((outcome) => sum(outcome.map((chance, at) => times(chance, chances[at] ?? 0))));
  const noise = chances.map((chance, at) => times(chance, entropy(outcomes.map((outcome) => outcome[at] ?? 0))));
  return Math.max(0, entropy([confirmed, ...shown]) - sum(noise));
}
