import { configError } from '../kernel/agents/config-fields.js';
import type { SettingValues } from '../kernel/agents/contexts.js';
import { toMs } from '../kernel/base/durations.js';
import { factsRead } from './criteria.js';
import type { Action, Adaptation, Criterion, Playbook, PlaybookLimits } from './definitions.js';
import type { ExperienceSettings } from './experience.js';
import { ONE, sum, toMillionths } from './fixed-point.js';
import { checkReferences, prerequisitesOf } from './references.js';

// In these types, every fraction that the author wrote has been converted to millionths.

export interface ReadyHypothesis {
  name: string;
  description: string;
  prior: number;
  value: number;
  when: Criterion | undefined;
}

export interface ReadySign {
  name: string;
  when: Criterion;
  facts: string[];
  likelihood: Map<string, number>;
  otherwise: number;
}

type Defaulted = Required<Pick<Action, 'reveals' | 'reliability' | 'after' | 'cost' | 'risk' | 'verifies' | 'learns'>>;

export interface ReadyAction
  extends Defaulted, Pick<Action, 'requires' | 'passive' | 'active' | 'gain' | 'hypothesis'> {
  name: string;
  definition: Action;
  isRead: boolean;
  ttlMs: number | null;
  mends: string | null;
  /** It is worth running even when nothing that is open depends on it. */
  standsAlone: boolean;
}

export interface ReadyPlaybook {
  definition: Playbook;
  hypotheses: Map<string, ReadyHypothesis>;
  /** Groups of rival hypotheses. A hypothesis with no rivals is a group of one. */
  rivalries: ReadyHypothesis[][];
  signs: ReadySign[];
  actions: Map<string, ReadyAction>;
  adapt: Adaptation[];
  objective: Criterion | undefined;
  limits: Required<PlaybookLimits>;
  memory: ExperienceSettings | undefined;
  /** The values of its settings, which its functions are given. Each investigation has a copy with its own. */
  settings: SettingValues;
}

/** For a playbook whose shape has been checked. */
export function preparePlaybook(definition: Playbook, path: string): ReadyPlaybook {
  checkReferences(definition, path);
  const { signs = {}, adapt = [], objective, limits = {}, experience = {} } = definition;
  const { maxCost = Infinity, maxRisk = 1, maxCycles = 32, maxTransitions = 64, maxSchedules = 3 } = limits;
  const rivalries = prepareRivalries(definition, path);
  return {
    definition,
    hypotheses: new Map(rivalries.flat().map((each) => [each.name, each])),
    rivalries,
    signs: Object.entries(signs).map(([name, { when, likelihood, otherwise }]) => ({
      name,
      when,
      facts: [...new Set(factsRead(when))],
      likelihood: new Map(Object.entries(likelihood).map(([hypothesis, chance]) => [hypothesis, toMillionths(chance)])),
      otherwise: toMillionths(otherwise),
    })),
    actions: new Map(
      Object.entries(definition.actions).map(([name, each]) => [name, prepareAction(definition, name, each)]),
    ),
    adapt,
    objective,
    limits: { maxCost, maxRisk: toMillionths(maxRisk), maxCycles, maxTransitions, maxSchedules },
    memory: experience ? { after: experience.after ?? 3, halfLifeMs: toMs(experience.halfLife ?? '7d') } : undefined,
    settings: {},
  };
}

function prepareRivalries({ hypotheses }: Playbook, path: string): ReadyHypothesis[][] {
  const groups = new Map<string, ReadyHypothesis[]>();
  for (const [name, { description, prior, value = 1, when, rivals }] of Object.entries(hypotheses)) {
    const key = rivals ?? ` ${name}`;
    const group = groups.get(key) ?? [];
    group.push({ name, description, prior: toMillionths(prior), value: toMillionths(value), when });
    // Each prior may have been rounded up, as six of 1 / 6 are.
    const problem = `the priors of the rivals '${rivals}' add up to more than 1.`;
    if (sum(group.map((each) => each.prior)) > ONE + group.length / 2)
      throw configError(`${path}.hypotheses.${name}.prior`, problem);
    groups.set(key, group);
  }
  return [...groups.values()];
}

function prepareAction(playbook: Playbook, name: string, definition: Action): ReadyAction {
  const { tool, reveals = [], verifies = [], cost = 1, gain, ttl, requires, passive, active, mends } = definition;
  const isRead = !('agent' in tool) && tool.effect === 'read';
  const isForSigns = Object.values(playbook.signs ?? {}).some(({ when }) =>
    factsRead(when).some((fact) => reveals.includes(fact)),
  );
  const isForOthers =
    Object.values(playbook.actions).some((other) => other.active?.probe === name || other.after?.includes(name)) ||
    (playbook.adapt ?? []).some((rule) => rule.do === 'schedule' && rule.action === name);
  return {
    name,
    definition,
    isRead,
    reveals,
    reliability: toMillionths(definition.reliability ?? 1),
    ttlMs: ttl === undefined ? null : toMs(ttl),
    requires,
    after: prerequisitesOf(playbook, name).toSorted(),
    cost,
    risk: toMillionths(definition.risk ?? (isRead || 'agent' in tool ? 0 : 0.5)),
    gain: gain === undefined ? undefined : toMillionths(gain),
    hypothesis: definition.hypothesis ?? mends ?? (verifies.length === 1 ? verifies[0] : undefined),
    verifies,
    mends: mends ?? null,
    passive,
    active,
    learns: definition.learns ?? true,
    standsAlone: mends !== undefined || (verifies.length === 0 && (gain !== undefined || !(isForSigns || isForOthers))),
  };
}
