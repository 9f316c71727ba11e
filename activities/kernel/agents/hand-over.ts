// A worker whose config does not fit a step hands the step back to Temporal, which offers it to another worker.
import { activityInfo } from '@temporalio/activity';
import {
  findAgentOutline,
  findToolOutline,
  isInterchangeable,
  WORKER_WAIT_MS,
  type LiveConfig,
} from '../../../core/kernel/agents/live-configs.js';
import { matchesCallHash } from '../../../store/kernel/agents/tool-schemas.js';
import type { Sql } from '../../../store/kernel/base/database.js';
import type { CallRow } from '../../../store/kernel/calls/calls.js';
import { failLimitOwner } from '../../../store/kernel/jobs/endings.js';
import type { JobRow } from '../../../store/kernel/jobs/jobs.js';
import { logProgress } from '../../../store/kernel/jobs/log.js';
import { endWorkerWait, recordWorkerWait } from '../../../store/kernel/jobs/worker-waits.js';
import type { Services } from '../base/services.js';
import { findJobWithoutAgent, hasAgentsOf, noWorkerHas, unknownAgentError } from './lookup.js';

/** Throw this to give the step to another worker. Within `withCurrentJob`, what the step has written so far commits. */
export class HandOver extends Error {}

/** Hands over any step of a job whose agent only other workers have. */
export async function handOverIfAgentIsElsewhere(services: Services, sql: Sql, job: JobRow): Promise<void> {
  if (job.endedAt) return;
  if (!findJobWithoutAgent(services, job)) return endWorkerWait(sql, job);
  const configs = await services.liveConfigs.read(sql);
  if (!configs.some((config) => !config.isOwn && config.isRunning && hasAgentsOf(config, job))) return;
  await endWorkerWait(sql, job);
  throw new HandOver();
}

/** For a step that cannot do without the job's agent. If this returns, the worker has the agent or the job is ending. */
export async function requireAgent(services: Services, sql: Sql, job: JobRow): Promise<void> {
  if (await mustWaitForWorker(services, sql, job)) throw new HandOver();
}

/**
 * Like `requireAgent`, for a step that decides what the job does next. It goes to the newest version of the agent, so that
 * the model gets the tools that go with the published instructions, and makes no call that the deploy is about to withdraw.
 */
export async function requireNewestAgent(services: Services, sql: Sql, job: JobRow): Promise<void> {
  await requireAgent(services, sql, job);
  if (!job.ending && (await isOutdated(services, sql, job))) throw new HandOver();
}

/** Whether to leave the step to workers that run a newer version of the job's agent. */
export async function isOutdated({ liveConfigs }: Services, sql: Sql, job: JobRow): Promise<boolean> {
  const configs = (await liveConfigs.recent(sql)).filter((config) => hasAgentsOf(config, job));
  return isForNewerWorker(configs, job.agent);
}

/** For a step that is about an agent and not about a job of that agent, such as a sweep. */
export async function handOverUnlessNewest({ liveConfigs }: Services, sql: Sql, agent: string): Promise<void> {
  if (isForNewerWorker(await liveConfigs.read(sql), agent)) throw new HandOver();
}

/** Whether other workers run an agent that this one lacks, or a newer version that is not interchangeable with its own. */
function isForNewerWorker(configs: LiveConfig[], id: string): boolean {
  const newest = configs.find((config) => config.isRunning && findAgentOutline(config, id));
  if (!newest || newest.isOwn) return false;
  const own = configs.find(({ isOwn }) => isOwn);
  const [theirs, ours] = [newest, own].map((config) => config && findAgentOutline(config, id));
  // The new workers may be too few, or may crash as they start. The older version is then better than none.
  return !theirs || !ours || (!isInterchangeable(theirs, ours) && pendingMs() < WORKER_WAIT_MS);
}

/** For how long Temporal has been offering this step to workers. */
function pendingMs(): number {
  const { currentAttemptScheduledTimestampMs, scheduledTimestampMs } = activityInfo();
  return currentAttemptScheduledTimestampMs - scheduledTimestampMs;
}

/** Hands the step over if another live config `fits`. That includes the newest while its workers may be restarting. */
export async function handOverIfAnyConfig(
  services: Services,
  sql: Sql,
  fits: (config: LiveConfig) => boolean,
): Promise<void> {
  if ((await services.liveConfigs.read(sql)).some((config) => !config.isOwn && fits(config))) throw new HandOver();
}

/**
 * Returns true if the job's agent is missing, and a worker that has it may still come. When the wait is over, this fails the
 * job, or the ancestor whose agent it is. `withCurrentJob` has already looked for another worker.
 */
export async function mustWaitForWorker(services: Services, sql: Sql, job: JobRow): Promise<boolean> {
  const stranded = findJobWithoutAgent(services, job);
  if (!stranded || job.ending) return false;
  const waitedMs = await recordWorkerWait(sql, job);
  if (waitedMs === 0) {
    const message = `Waiting up to ${WORKER_WAIT_MS / 1000} s, because ${noWorkerHas(stranded)}.`;
    await logProgress(sql, job, 'waiting_for_worker', message);
  }
  if (waitedMs < WORKER_WAIT_MS) return true;
  await failLimitOwner(sql, job, stranded, unknownAgentError(stranded));
  return false;
}

/** Whether only other live configs have the version of the tool that the call was made with. */
export async function isToolElsewhere(services: Services, sql: Sql, job: JobRow, call: CallRow): Promise<boolean> {
  const fitting: LiveConfig[] = [];
  for (const config of await services.liveConfigs.read(sql)) {
    const tool = findToolOutline(config, job.agent, call.tool);
    if (tool && hasAgentsOf(config, job) && (await matchesCallHash(sql, call, tool))) fitting.push(config);
  }
  return fitting.length > 0 && !fitting.some(({ isOwn }) => isOwn);
}
