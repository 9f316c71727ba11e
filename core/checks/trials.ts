import type { Release } from '../releases/releases.js';
import type { ReadyCase, ReadyChecks } from './definitions.js';
import type { Scores } from '../releases/scores.js';

/** One run of one case under one release. It is plain JSON. */
export interface Trial {
  passed: boolean;
  /** Null if it passed, or its case is hidden. */
  why: string | null;
  /** Includes the judge's tokens. */
  tokens: number;
  costUsd: number;
}

/** How one case went under one release. */
export interface Tally {
  passed: number;
  /** Why trials failed, without duplicates. */
  reasons: string[];
}

/** The key uses the case's number and not its name, so that it reveals nothing about a hidden case. */
export function trialKey(checks: ReadyChecks, release: Release, { number }: ReadyCase, repeat: number): string {
  return `${release.id}:${checks.digest.slice(0, 20)}:${number}:${repeat}`;
}

export function tallyOf(checks: ReadyChecks, trials: Map<string, Trial>, release: Release, each: ReadyCase): Tally {
  const own = Array.from({ length: checks.repeats }, (_, at) => trials.get(trialKey(checks, release, each, at + 1)));
  return {
    passed: own.filter((trial) => trial?.passed).length,
    reasons: [...new Set(own.flatMap((trial) => trial?.why ?? []))],
  };
}

export function scoresOf(
  checks: ReadyChecks,
  trials: Map<string, Trial>,
  releases: Record<'current' | 'candidate', Release>,
): Scores {
  const rows = checks.cases.map((each) => ({
    name: each.definition.name,
    isHidden: each.definition.hidden === true,
    current: tallyOf(checks, trials, releases.current, each).passed,
    candidate: tallyOf(checks, trials, releases.candidate, each).passed,
    of: checks.repeats,
  }));
  const hidden = rows.filter(({ isHidden }) => isHidden);
  const sum = (some: typeof rows, field: 'current' | 'candidate' | 'of') =>
    some.reduce((total, row) => total + row[field], 0);
  const regressionsIn = (some: typeof rows) => some.filter(({ current, candidate }) => candidate < current).length;
  return {
    cases: rows.flatMap(({ isHidden, ...row }) => (isHidden ? [] : [row])),
    hidden: {
      cases: hidden.length,
      current: sum(hidden, 'current'),
      candidate: sum(hidden, 'candidate'),
      of: sum(hidden, 'of'),
      regressions: regressionsIn(hidden),
    },
    hasGain: sum(rows, 'candidate') > sum(rows, 'current'),
    regressions: regressionsIn(rows),
  };
}
