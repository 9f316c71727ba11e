import { HARNESS_LOOP, type HarnessProgress } from '../../core/harnesses/protocol.js';
import { findAgent } from '../../store/kernel/agents/agents.js';
import { listOpenCalls } from '../../store/kernel/calls/calls.js';
import { readInterventionState } from '../../store/kernel/jobs/jobs.js';
import { agentOf } from '../kernel/agents/lookup.js';
import { withCurrentJob, type WithFacts } from '../kernel/base/current-job.js';
import type { Feature, Services } from '../kernel/base/services.js';
import { readProgress } from '../kernel/jobs/jobs.js';
import { runHarness } from './run-harness.js';

export const harnessesFeature: Feature = {
  tools: { forAgent: (_services, { harness }) => harness?.ownTools ?? [] },
  async loopOf(services, sql, job) {
    // An agent that no worker has just now may come back.
    const agent = agentOf(services, job) ?? (await findAgent(sql, job.agent));
    return agent?.info.harness ? HARNESS_LOOP : undefined;
  },
};

function readHarnessProgress(services: Services): Promise<WithFacts<HarnessProgress>> {
  return withCurrentJob(services, null, async (sql, job) => {
    const [{ asksBudget: _asksBudget, ...progress }, open, facts] = await Promise.all([
      readProgress(sql, job),
      listOpenCalls(sql, job),
      readInterventionState(sql, job),
    ]);
    const calls = progress.calls.filter(({ id }) => !open.some((call) => call.id === id && call.leftToCaller));
    return { ...progress, calls, attempt: job.attempt, capabilities: job.capabilities, facts };
  });
}

export const HARNESS_ACTIVITIES = { runHarness, readHarnessProgress };
