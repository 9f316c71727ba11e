import { jobKindOf } from '../../core/kernel/agents/info.js';
import { widerBudget } from '../../core/kernel/jobs/budgets.js';
import { newId } from '../../core/kernel/base/ids.js';
import type { AgentRow } from '../../store/kernel/agents/agents.js';
import type { Sql } from '../../store/kernel/base/database.js';
import { claimEvents, hasAllEvents, nextBatch } from '../../store/events/states.js';
import { lockJob, type JobRow } from '../../store/kernel/jobs/jobs.js';
import type { Lifecycle } from '../../store/kernel/jobs/lifecycle.js';
import { insertJob, reopenJob } from '../../store/kernel/jobs/starts.js';
import { lockPassState } from '../../store/passes/states.js';
import * as sweeps from '../../store/passes/sweeps.js';

interface PassRequest {
  agent: AgentRow;
  userId: string;
  /** The sweep's run id. A retry of the sweep's activity uses it to find the pass that the first try created. */
  sweep: string;
  /** False if the user must wait behind queued users. True for one who was queued, and for a manual "run now". */
  isFirstInLine: boolean;
  /** The failed pass to resume. When it is set, the sweep did not call `hasWork`. */
  resumeJob: string | null;
  /** The most events to claim, if one of the agent's settings says so. */
  batchSize?: number;
}

/** Inserts a pass's job and claims its events, in the caller's transaction. The workflow is started after the commit. */
export async function createPass(
  sql: Sql,
  request: PassRequest,
  lifecycle: Lifecycle[],
): Promise<JobRow | 'busy' | 'queued' | 'idle' | 'stale'> {
  const { agent, userId, sweep, isFirstInLine, resumeJob } = request;
  await sweeps.lockPassStarts(sql, agent.id);
  const state = await lockPassState(sql, agent.id, userId);
  if (await sweeps.findLivePass(sql, agent.id, userId)) return 'busy';
  if ((await sweeps.countFreeSlots(sql, agent)) === 0) return 'queued';
  if (!isFirstInLine && (await sweeps.hasQueuedUsers(sql, agent.id))) return 'queued';

  const resumed = state.resumeJob && (await resumePass(sql, agent, state.resumeJob, lifecycle));
  if (resumed) return resumed;
  if (resumeJob) {
    await sweeps.clearResumeJob(sql, agent.id, userId);
    return 'stale';
  }
  const { events } = agent.info;
  const batch = events ? await nextBatch(sql, agent.id, userId, request.batchSize ?? events.batch) : [];
  if (events && batch.length === 0) return 'idle';
  const seed = { id: newId('job'), agent: agent.info, taskQueue: agent.taskQueue, userId };
  const columns = { isPass: true, eventCount: batch.length };
  const job = await insertJob(sql, { ...seed, columns, request: { id: `pass:${sweep}`, hash: 'pass' } }, lifecycle);
  if (!job) return 'busy';
  if (events) await claimEvents(sql, job, batch);
  await sweeps.markPassIfRestored(sql, job);
  await sweeps.recordPass(sql, job);
  return job;
}

/** Undefined if a person has since retried the pass or requeued its events, or if the agent has become a playbook. */
async function resumePass(
  sql: Sql,
  { info }: AgentRow,
  id: string,
  lifecycle: Lifecycle[],
): Promise<JobRow | undefined> {
  const job = await lockJob(sql, id);
  if (job?.status !== 'failed' || job.kind !== jobKindOf(info) || !(await hasAllEvents(sql, job))) return undefined;
  await reopenJob(sql, job, widerBudget(job.budget, info.budget), lifecycle);
  await sweeps.recordPass(sql, job);
  return job;
}
