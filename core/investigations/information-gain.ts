import { chanceOfSign, type Assessment, type Question } from './beliefs.js';
import { entropy, ONE, sum, times } from './fixed-point.js';
import type { ReadyAction, ReadySign } from './playbooks.js';

/** The most signs that are forecast for one action and one question. Further signs count once they are observed. */
const MAX_SIGNS = 6;

/** Each sign doubles the probabilities to compute, so a large playbook forecasts fewer signs to stay under this. */
const MAX_CHANCES = 60_000;

/** What an action could show about one question. */
export interface Forecast {
  signs: string[];
  /** The indexes, in the question, of the hypotheses that the action would confirm if they were true. */
  confirms: number[];
  /** For each possible result other than a confirmation: its chance under each of the question's answers. */
  outcomes: number[][];
  /** The mutual information of the answer and what the action shows, in millionths of a bit. */
  bits: number;
}

/** Returns a forecast for each question that the action could inform. */
export type Forecaster = (action: ReadyAction) => Map<Question, Forecast>;

export function forecaster({ questions, unread, facts }: Assessment, actionCount: number): Forecaster {
  const answers = sum(questions.map(({ chances }) => chances.length));
  let maxSigns = MAX_SIGNS;
  while (maxSigns > 1 && (actionCount * answers) << maxSigns > MAX_CHANCES) maxSigns--;
  const bearings = questions.map((question) => ({ question, signs: mostInformativeFirst(unread, question) }));

  return (action) => {
    const reveals = new Set(action.reveals);
    const verifies = new Set(action.verifies);
    const shown = new Set(unread.filter((sign) => sign.facts.every((fact) => reveals.has(fact) || facts.has(fact))));
    const forecasts = new Map<Question, Forecast>();
    for (const { question, signs: all } of bearings) {
      const signs: ReadySign[] = [];
      for (const sign of all) if (shown.has(sign) && signs.push(sign) === maxSigns) break;
      const tested = question.hypotheses.map((name) => verifies.has(name));
      if (signs.length > 0 || tested.includes(true)) forecasts.set(question, forecast(action, question, signs, tested));
    }
    return forecasts;
  };
}

function mostInformativeFirst(signs: ReadySign[], { hypotheses, chances }: Question): ReadySign[] {
  const spreads = signs.flatMap((sign) => {
    if (!hypotheses.some((name) => sign.likelihood.has(name))) return [];
    const seen = chances.map((_, at) => chanceOfSign(sign, hypotheses[at], ONE));
    const mean = weighted(seen, chances);
    const deviations = seen.map((chance) => Math.abs(chance - mean));
    return { sign, spread: weighted(deviations, chances) };
  });
  return spreads.sort((a, b) => b.spread - a.spread || (a.sign.name < b.sign.name ? -1 : 1)).map(({ sign }) => sign);
}

/** Assumes that a verification always confirms or rejects. */
function forecast(action: ReadyAction, question: Question, signs: ReadySign[], tested: boolean[]): Forecast {
  const { hypotheses, chances } = question;
  const ifTested = chances.map((_, at): number => (tested[at] ? ONE : 0));
  const noise = chances.map(() => 0);
  let outcomes = [ifTested.map((chance) => ONE - chance)];
  for (const sign of signs) {
    const seen = chances.map((_, at) => chanceOfSign(sign, hypotheses[at], action.reliability));
    // Signs are independent once the answer is given, so their entropies add.
    for (const [at, chance] of seen.entries())
      if (!tested[at]) noise[at] = (noise[at] ?? 0) + entropy([chance, ONE - chance]);
    outcomes = [
      ...outcomes.map((outcome) => outcome.map((chance, at) => times(chance, seen[at] ?? 0))),
      ...outcomes.map((outcome) => outcome.map((chance, at) => times(chance, ONE - (seen[at] ?? 0)))),
    ];
  }
  const shown = [ifTested, ...outcomes].map((outcome) => weighted(outcome, chances));
  const bits = Math.max(0, entropy(shown) - weighted(noise, chances));

  // If an action can only reject, a hypothesis that it does not reject must still be confirmed later.
  const canConfirm = (action.active ?? action.passive)?.success !== undefined;
  const confirms = canConfirm ? [...tested.keys()].filter((at) => tested[at]) : [];
  if (!canConfirm && tested.includes(true)) outcomes.push(ifTested);
  return { signs: signs.map(({ name }) => name), confirms, outcomes, bits };
}

function weighted(values: number[], chances: number[]): number {
  return values.reduce((total, value, at) => total + times(value, chances[at] ?? 0), 0);
}
