import type { Scores } from '../../core/releases/scores.js';
import { scoresOf, tallyOf } from '../../core/checks/trials.js';
import { configError } from '../../core/kernel/agents/config-fields.js';
import type { Release } from '../../core/releases/releases.js';
import { runChecks, type RunOptions } from './run.js';

const LISTED_FAILURES = 20;

/** The `agent` must have `checks`. */
export interface CompareOptions extends Omit<RunOptions, 'checks' | 'releases' | 'showsHidden'> {
  current: Release;
  candidate: Release;
}

export type Comparison =
  | {
      status: 'scored';
      scores: Scores;
      /** Only visible cases are listed, and the candidate's failures come first. */
      failures: { name: string; release: 'current' | 'candidate'; why: string }[];
    }
  /** `code` is a model failure's code, or `checks_timeout`. */
  | { status: 'provider_outage'; code: string }
  | { status: 'budget_spent' }
  | { status: 'aborted' };

/** Runs an agent's checks under two releases, side by side. */
export async function compareReleases(options: CompareOptions): Promise<Comparison> {
  const { agent, current, candidate } = options;
  const { checks } = agent;
  if (!checks)
    throw configError(`agents.${agent.info.id}.checks`, 'there are no cases to compare releases by. Add some.');

  const trials = await runChecks({ ...options, checks, releases: [current, candidate] });
  // A provider's error message may quote a hidden case, so only the code is passed on.
  if ('failure' in trials) return { status: trials.status, code: trials.failure.code };
  if ('status' in trials) return trials;

  const shown = checks.cases.filter(({ definition }) => !definition.hidden);
  const failures = (['candidate', 'current'] as const).flatMap((release) =>
    shown.flatMap((each) => {
      const [why] = tallyOf(checks, trials, options[release], each).reasons;
      return why === undefined ? [] : [{ name: each.definition.name, release, why }];
    }),
  );
  return { status: 'scored', scores: scoresOf(checks, trials, options), failures: failures.slice(0, LISTED_FAILURES) };
}
