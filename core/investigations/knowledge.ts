import canonicalize from 'canonicalize';
import type { Json } from '../kernel/base/json.js';

export interface Observation {
  fact: string;
  value: Json;
  /** An action's name, or `(given)`. */
  source: string;
  /** In millionths. */
  reliability: number;
  observedAt: number;
  expiresAt: number | null;
}

/** Never changed or removed. Later evidence of the same fact supersedes it. */
export interface Evidence extends Readonly<Observation> {
  readonly id: string;
  readonly subject: string;
}

export type Verdict = 'confirmed' | 'rejected' | 'mended';

export interface Knowledge {
  /** Rises with every change. */
  revision: number;
  evidence: Evidence[];
  expired: string[];
  verdicts: { hypothesis: string; verdict: Verdict }[];
}

export const NO_KNOWLEDGE: Knowledge = { revision: 0, evidence: [], expired: [], verdicts: [] };

/** An observation that is handed in again is not new evidence. */
export function observe(knowledge: Knowledge, subject: string, observations: Observation[]): Knowledge {
  const keyOf = ({ fact, value, source, observedAt }: Observation) => canonicalize([fact, value, source, observedAt]);
  const times = new Set(observations.map(({ observedAt }) => observedAt));
  const seen = new Set(knowledge.evidence.filter(({ observedAt }) => times.has(observedAt)).map(keyOf));
  const evidence = [...knowledge.evidence];
  for (const observation of observations) {
    if (!seen.has(keyOf(observation))) evidence.push({ ...observation, id: `e${evidence.length + 1}`, subject });
    seen.add(keyOf(observation));
  }
  if (evidence.length === knowledge.evidence.length) return knowledge;
  return { ...knowledge, revision: knowledge.revision + 1, evidence };
}

export function expire(knowledge: Knowledge, now: number): Knowledge {
  const due = [...factsIn(knowledge).values()].filter(({ expiresAt }) => expiresAt !== null && expiresAt <= now);
  if (due.length === 0) return knowledge;
  const expired = [...knowledge.expired, ...due.map(({ id }) => id)];
  return { ...knowledge, revision: knowledge.revision + 1, expired };
}

export function settle(knowledge: Knowledge, hypotheses: string[], verdict: Verdict): Knowledge {
  if (hypotheses.length === 0) return knowledge;
  const others = knowledge.verdicts.filter(({ hypothesis }) => !hypotheses.includes(hypothesis));
  const verdicts = [...others, ...hypotheses.map((hypothesis) => ({ hypothesis, verdict }))];
  return { ...knowledge, revision: knowledge.revision + 1, verdicts };
}

export function verdictOn({ verdicts }: Knowledge, hypothesis: string): Verdict | undefined {
  return verdicts.find((each) => each.hypothesis === hypothesis)?.verdict;
}

export function latestOf(evidence: Evidence[]): Map<string, Evidence> {
  return new Map(evidence.map((each) => [each.fact, each]));
}

/** The current facts. If a fact's latest evidence has expired, the fact is unknown: older evidence is not used. */
export function factsIn({ evidence, expired }: Knowledge): Map<string, Evidence> {
  const gone = new Set(expired);
  return new Map([...latestOf(evidence)].filter(([, { id }]) => !gone.has(id)));
}

/** A copy, for the playbook's own functions. */
export function valuesOf(facts: Map<string, Evidence>): Record<string, Json> {
  return Object.fromEntries([...facts].map(([fact, { value }]) => [fact, structuredClone(value)]));
}
