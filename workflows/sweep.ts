import { workflowInfo } from '@temporalio/workflow';
import type { SweptPage } from '../activities/sweeps.js';
import type { SweepCounts } from '../core/protocol.js';
import { remote } from './activities.js';

/** What an agent's Schedule starts: pages through its users, and starts a pass for each who is due and has work. */
export async function sweep({ agent }: { agent: string }): Promise<SweepCounts> {
  const scheduledAt = workflowInfo()
    .typedSearchAttributes.get({ name: 'TemporalScheduledStartTime', type: 'DATETIME' })
    ?.getTime();
  const total: SweepCounts = { started: 0, idle: 0, busy: 0, barred: 0, failed: 0 };

  for (let after: string | null = ''; after !== null;) {
    const page: SweptPage = await remote('Look for work', 10_000).sweepPage({ agent, after, scheduledAt });
    for (const key of ['started', 'idle', 'busy', 'barred', 'failed'] as const) total[key] += page.counts[key] ?? 0;
    after = page.next;
  }
  return total;
}
