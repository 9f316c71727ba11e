import { activityInfo } from '@temporalio/activity';
import type { JobPolicy } from '../../../core/kernel/access/job-policy.js';
import type { ReadyAgent } from '../../../core/kernel/agents/config.js';
import type { ReadyTool } from '../../../core/kernel/agents/config-tools.js';
import type { TurnResult } from '../../../core/kernel/jobs/protocol.js';
import { isFinal, type Reply } from '../../../core/kernel/turns/transcript.js';
import { findSpentLimit, reserveTurn } from '../../../store/kernel/jobs/budgets.js';
import { listCalls, refOf, type NewCall } from '../../../store/kernel/calls/calls.js';
import type { Sql } from '../../../store/kernel/base/database.js';
import { beginEnding } from '../../../store/kernel/jobs/endings.js';
import { isInterrupted, isPaused, type JobRow } from '../../../store/kernel/jobs/jobs.js';
import { findReply, type ReplyKey } from '../../../store/kernel/turns/transcript.js';
import { readTurnStart } from '../../../store/kernel/turns/turn-starts.js';
import { update } from '../../../store/kernel/base/update.js';
import { getAccount } from '../../../store/kernel/access/users.js';
import { agentGone, agentOf } from '../agents/lookup.js';
import { admitTurn, findObstacle, findTurnObjection } from './admission.js';
import { transientFailure } from '../models/failures.js';
import { onJob } from '../base/current-job.js';
import { policyOf, policyUnder } from '../access/policy.js';
import { workerBusyError, type TryAcquireSlot } from '../base/concurrency.js';
import type { Services } from '../base/services.js';
import { recordFailure } from './model-retries.js';

export const STOPPED: TurnResult = { kind: 'stopped' };

export interface Turn extends ReplyKey {
  runId: string;
}

export interface Start {
  agent: ReadyAgent;
  /** As it was when the turn began. */
  job: JobRow;
  policy: JobPolicy;
}

/** What the model call needs, or how the turn comes out without one. */
export async function beginTurn(
  services: Services,
  turn: Turn,
  tryAcquireSlot: TryAcquireSlot,
): Promise<TurnResult | Start> {
  const hasSlot = ({ job, agent }: Start) => tryAcquireSlot(job.userId, agent.info.model);
  const plain = await findPlainStart(services, turn);
  if (plain && hasSlot(plain)) return plain;

  const start = await onJob(services, turn.parentId, async (sql, job) => {
    const judged = await judgeStart(services, sql, job, turn);
    if ('kind' in judged || hasSlot(judged)) return judged;
    await recordRefusedTry(sql, job);
    return undefined;
  });
  if (!start) throw workerBusyError();
  return start;
}

/** For a turn that has not called its model. Its next try is then no loss. */
export async function handBack(services: Services, turn: Turn): Promise<never> {
  await onJob(services, turn.parentId, recordRefusedTry);
  throw workerBusyError();
}

async function recordRefusedTry(sql: Sql, job: JobRow): Promise<void> {
  await update(sql, 'jobs', job, { turnedAway: nameOfTry(activityInfo().attempt) });
}

/** Nearly every turn begins with nothing to store, and so needs one read and no lock. Any doubt is for `judgeStart`. */
async function findPlainStart(services: Services, turn: Turn): Promise<Start | undefined> {
  const { db } = services;
  const read = await readTurnStart(db, turn.jobId);
  if (!read || read.isReplied) return undefined;
  const { job, user, groups } = read;
  const agent = agentOf(services, job);
  if (!agent || job.endedAt || job.setback || isAbandoned(job, turn) || wasLost(job)) return undefined;
  if (isPaused(job) || findSpentLimit(job) || findTurnObjection(services, job)) return undefined;
  if (await findObstacle(services, db, user, [job.agent])) return undefined;
  return { agent, job, policy: policyUnder(services, db, job, user.role, groups) };
}

async function judgeStart(services: Services, sql: Sql, job: JobRow, turn: Turn): Promise<TurnResult | Start> {
  const settled = await findOutcome(sql, job, turn);
  if (settled) return settled;

  const agent = agentOf(services, job);
  if (!agent) {
    await beginEnding(sql, job, { status: 'failed', error: agentGone(job) });
    return STOPPED;
  }
  if (isPaused(job)) return STOPPED;
  if (findSpentLimit(job)) return { kind: 'budget_spent' };
  const user = await getAccount(sql, job.userId);
  if (!(await admitTurn(services, sql, job, user))) return STOPPED;
  await reserveTurn(sql, job);
  if (!wasLost(job)) return { agent, job, policy: await policyOf(services, sql, job, user.role) };
  // Calling the model again is for the workflow to decide.
  const lost = transientFailure(
    'worker_lost',
    'the worker or its database was lost during the model call',
    'Retry the job.',
  );
  return recordFailure(sql, job, agent, lost);
}

/** Temporal runs this activity again only after losing it, or after a busy worker has handed it back. */
function wasLost(job: JobRow): boolean {
  const { attempt } = activityInfo();
  return attempt > 1 && job.turnedAway !== nameOfTry(attempt - 1);
}

function nameOfTry(attempt: number): string {
  const { workflowExecution, activityId } = activityInfo();
  return `${workflowExecution?.runId} ${activityId} ${attempt}`;
}

export function isStillTried(job: JobRow, turn: Turn): boolean {
  return job.runId === turn.runId && job.attempt === turn.attempt && job.ending === null;
}

export function isAbandoned(job: JobRow, turn: Turn): boolean {
  return !isStillTried(job, turn) || job.head !== turn.parentId || isInterrupted(job);
}

/** How the turn came out, if another run of this activity or an intervention has decided that already. */
export async function findOutcome(sql: Sql, job: JobRow, turn: Turn): Promise<TurnResult | undefined> {
  if (isAbandoned(job, turn)) return STOPPED;
  if (job.setback?.attempt === turn.attempt) return { kind: 'failed', cooldown: job.setback };
  const found = await findReply(sql, turn);
  return found && replied(found.id, found.message, await listCalls(sql, found.id));
}

export function replied(head: string, reply: Reply, calls: NewCall[], tools: ReadyTool[] = []): TurnResult {
  const open = calls
    .filter((call) => !call.result)
    .map((call) => ({
      ...refOf(call, call.gated ? 'tool_call' : undefined),
      local: tools.find(({ name }) => name === call.tool)?.definition.local || undefined,
    }));
  return { kind: 'reply', head, calls: open, answered: isFinal({ v: 1, role: 'assistant', ...reply }) };
}
