import pLimit from 'p-limit';
import type { ReadyCase, ReadyChecks } from '../../core/checks/definitions.js';
import { trialKey, type Trial } from '../../core/checks/trials.js';
import type { Release } from '../../core/releases/releases.js';
import { untilAborted, within } from '../../core/kernel/base/timeouts.js';
import type { AgentUnderTest } from './calls.js';
import { Session, Stopped, type SessionOptions, type Stop } from './session.js';
import { runTrial } from './trial.js';

const TRIAL_CONCURRENCY = 4;
/** How long aborted model calls get to report what they spent. */
const GRACE_MS = 2000;

export interface RunOptions extends SessionOptions, Omit<AgentUnderTest, 'release'> {
  checks: ReadyChecks;
  releases: Release[];
  /** Finished trials, which are not run again. A key covers the release, the checks' digest, the case and the repeat. */
  known: Map<string, Trial>;
  onTrial(key: string, trial: Trial): Promise<void>;
  /** Keeps the failure reasons of hidden cases. Only for the config's author. */
  showsHidden?: boolean;
}

/** Runs every trial that is not in `known`, and returns all trials by key. */
export async function runChecks(options: RunOptions): Promise<Map<string, Trial> | Stop> {
  const { agent, tools, checks, showsHidden } = options;
  const trials = new Map(options.known);
  const queue = [...plan(options)].filter(([key]) => !trials.has(key));
  const session = new Session(options, checks.timeoutMs);
  const errors: unknown[] = [];

  const finished = pLimit(TRIAL_CONCURRENCY).map(queue, async ([key, { release, each }]) => {
    if (session.stop) return;
    try {
      const made = await runTrial({ agent, tools, release, checks, given: each.definition, session });
      const trial = each.definition.hidden && !showsHidden ? { ...made, why: null } : made;
      trials.set(key, trial);
      await options.onTrial(key, trial);
    } catch (error) {
      if (!(error instanceof Stopped)) errors.push(error);
      session.halt({ status: 'aborted' });
    }
  });
  if (!(await untilAborted(finished, session.signal))) await within(GRACE_MS, () => finished).catch(() => {});
  session.close();
  if (errors.length > 0) throw errors[0];
  return session.stop ?? trials;
}

/** Interleaves the releases and alternates which goes first, so that a provider's brief trouble affects both equally. */
function plan({ checks, releases }: RunOptions): Map<string, { release: Release; each: ReadyCase }> {
  const planned = new Map<string, { release: Release; each: ReadyCase }>();
  for (let repeat = 1; repeat <= checks.repeats; repeat++) {
    for (const each of checks.cases) {
      for (const release of (repeat + each.number) % 2 === 0 ? releases : releases.toReversed())
        planned.set(trialKey(checks, release, each, repeat), { release, each });
    }
  }
  return planned;
}
