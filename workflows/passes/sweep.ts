import { setCurrentDetails, workflowInfo } from '@temporalio/workflow';
import type { SweptPage } from '../../activities/passes/sweeps.js';
import { NO_USERS, type SweepCounts, type SweepInput, type SweepResult } from '../../core/passes/protocol.js';
import { LIMITS } from '../../core/kernel/base/limits.js';
import { remote } from '../kernel/activities.js';
import { describeSweep, explainIfLate } from './details.js';

import type { PASS_ACTIVITIES } from '../../activities/passes/feature.js';

/** An agent's Schedule starts this workflow. It pages through users, and starts a pass for each who is due and has work. */
export async function sweep(input: SweepInput): Promise<SweepResult> {
  let scheduledAt = workflowInfo()
    .typedSearchAttributes.get({ name: 'TemporalScheduledStartTime', type: 'DATETIME' })
    ?.getTime();
  const total = { ...NO_USERS };
  let passes: NonNullable<SweptPage['passes']> = [];

  for (let after: string | null = ''; after !== null;) {
    const page: SweptPage = await remote<typeof PASS_ACTIVITIES>('Look for work, and start passes', 10_000).sweepPage({
      ...input,
      after,
      scheduledAt,
    });
    for (const key of Object.keys(total) as (keyof SweepCounts)[]) total[key] += page.counts[key] ?? 0;
    passes = [...passes, ...(page.passes ?? [])].slice(0, LIMITS.passesInTemporal);
    after = page.next;
    // Without a scheduled time, later pages know that the sweep is manual and need not ask Temporal again.
    if (page.isManual) scheduledAt = undefined;
  }
  const note = explainIfLate(total, scheduledAt);
  setCurrentDetails(describeSweep(total, passes, note));
  return { ...total, note };
}
