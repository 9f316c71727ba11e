// Plain words for names, lists and the engine's codes.
import { capitalize } from '../../kernel/base/text.js';
import type { Exclusion, Standing, Stop } from '../receipts.js';

/** `checkLogs` and `check_logs` both give "check logs". An acronym keeps its capitals. */
export function inWords(name: string): string {
  const words = name.replace(/([a-z\d])([A-Z])|([A-Z])([A-Z][a-z])/g, '$1$3 $2$4').split(/[\s_-]+/);
  return words
    .map((word) => (/^[A-Z][a-z\d]*$/.test(word) ? word.toLowerCase() : word))
    .join(' ')
    .trim();
}

export function quote(text: string): string {
  return `“${text}”`;
}

export function actionName(name: string): string {
  return quote(inWords(name));
}

export function sentence(text: string): string {
  return capitalize(/[.!?…]$/.test(text) ? text : `${text}.`);
}

/** Such as "a, b and c". Past `most` items, the rest are counted. */
export function listOf(items: string[], most = 3): string {
  const shown = items.length > most + 1 ? [...items.slice(0, most), `${items.length - most} others`] : items;
  return shown.length > 1 ? `${shown.slice(0, -1).join(', ')} and ${shown.at(-1)}` : shown.join('');
}

/** A percentage that is never rounded to 0% or 100%. */
export function percent(confidence: number): string {
  const whole = Math.round(confidence * 100);
  return whole === 0 && confidence > 0 ? '<1%' : whole === 100 && confidence < 1 ? '>99%' : `${whole}%`;
}

const STANDINGS: Partial<Record<Standing, string>> = {
  dormant: 'not suspected',
  displaced: 'set aside',
  confirmed: 'confirmed',
  rejected: 'ruled out',
  mended: 'treated',
};

/** A hypothesis can be `mended` with no later check, so that reads "treated", not "fixed". */
export function standingInWords({ standing, confidence }: { standing: Standing; confidence: number }): string {
  return STANDINGS[standing] ?? `${percent(confidence)} likely`;
}

const STOPS: Partial<Record<Stop, string>> = {
  no_eligible_action: 'there was nothing more that it could try',
  review_refused: 'it was not given permission to go on',
  adaptation_limit: 'it reached its limit on tries',
  cycle_limit: 'it reached its limit on steps',
  budget: 'it ran out of budget',
  cancelled: 'it was cancelled',
  halted_by_rule: 'its playbook says to stop after that result',
};

export function whyStopped(stop: Stop): string {
  return STOPS[stop] ?? 'it could not go on';
}

const EXCLUSIONS: Partial<Record<Exclusion['reason'], string>> = {
  outranked: 'another step came first',
  already_run: 'it had been tried already',
  may_have_run: 'it may have run already',
  denied_by_policy: 'the permissions do not allow it',
  suppressed: 'it is switched off for now',
  suppressed_by_experience: 'it has not helped here before',
  over_risk: 'it is riskier than the playbook allows',
  over_budget: 'it costs more than the budget had left',
  over_limit: 'the limit on steps was reached',
  requirement_unmet: 'the conditions for it were not met',
  prerequisite_unavailable: 'it depends on a step that could not be done',
  hypothesis_not_open: 'its problem was not in question',
  nothing_to_learn: 'it would have shown nothing new',
};

export function whyNotChosen(reason: Exclusion['reason']): string {
  return EXCLUSIONS[reason] ?? 'it could not be chosen';
}

/** Groups the names by their text, as pairs of a text and its names. */
export function grouped<Text>(pairs: [name: string, text: Text][]): [Text, string[]][] {
  const names = new Map<Text, string[]>();
  for (const [name, text] of pairs) names.set(text, [...(names.get(text) ?? []), name]);
  return [...names];
}
