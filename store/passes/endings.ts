// The part of a job's closing commit that concerns its conclusion, its events and its agent's next pass.
import type { CheckedConclusion } from '../../core/kernel/agents/conclusions.js';
import {
  afterFailure,
  passRetryDelayMs,
  FAILURES_TO_TELL,
  isOutage,
  mayBeAnEvent,
} from '../../core/passes/failures.js';
import { NOTIFY } from '../../core/notifications/notifications.js';
import { findAgent } from '../kernel/agents/agents.js';
import { announce, WAKES } from '../kernel/base/changes.js';
import { startedEffects } from '../kernel/calls/calls.js';
import type { Sql } from '../kernel/base/database.js';
import { blameClaimed, decideEvents, findWaiting, keptItsEvents, moveClaimed } from '../events/states.js';
import { wakeForEvents } from '../events/events.js';
import type { JobRow } from '../kernel/jobs/jobs.js';
import { dropHeld, notifyFromJob, releaseHeld } from '../notifications/notifications.js';
import { lockPassState, saveState } from './states.js';

interface Pass {
  job: JobRow;
  /** How many had failed in a row before this one. */
  failures: number;
}

/** What the next sweep should do. `failures` above zero is a back-off. */
interface Next {
  failures: number;
  retry?: boolean;
  resumeJob?: string;
  isEventsFault?: boolean;
}

/** Stores and sends what a completed job concluded. Gives its counters. */
export async function applyConclusion(
  sql: Sql,
  job: JobRow,
  conclusion: CheckedConclusion,
): Promise<Record<string, number>> {
  const { decisions, notifications = [], state, counters } = conclusion;
  if (state !== undefined) await saveState(sql, job.agent, job.userId, state);
  for (const notification of notifications) await notifyFromJob(sql, job, notification, 'agent');
  if (job.eventCount === 0) return { ...counters, notified: notifications.length };
  const notified = notifications.length + (await releaseHeld(sql, job));
  return { ...counters, events: job.eventCount, decided: await decideEvents(sql, job, decisions), notified };
}

/** Leaves none of an ended pass's events claimed, and says when its agent should look at the user again. */
export async function endPass(sql: Sql, job: JobRow): Promise<void> {
  const agent = await findAgent(sql, job.agent);
  const failures = agent ? (await lockPassState(sql, job.agent, job.userId)).failures : 0;
  const ending = job.status === 'completed' ? completed : job.status === 'failed' ? failed : cancelled;
  const next = await ending(sql, { job, failures });
  if (!agent) return;

  const { events, passes } = agent.info;
  const waiting = events ? await findWaiting(sql, job.agent, job.userId, job.createdAt) : undefined;
  // Events that the failure is put down to wait out the back-off. Others need not, whether they are here or yet to come.
  const isHeld = next.failures > 0 && !next.isEventsFault;
  // When batch after batch fails, it is not the events, and the backlog should not be spent on finding that out.
  const mayGoOn = !isHeld && waiting?.hasUntried === true && next.failures <= 2;
  const delayMs = next.failures > 0 && !mayGoOn ? passRetryDelayMs(passes.retryDelay, next.failures) : 0;
  // A cancel is not undone at once. Events that came during the pass are no backlog: they wait as any others do.
  const isWanted = next.retry === true || (waiting?.hasOlder === true && job.status !== 'cancelled');
  const at = sql`clock_timestamp() + make_interval(secs => ${delayMs / 1000})`;
  await sql`
    update longwatch.pass_states set failures = ${next.failures}, resume_job = ${next.resumeJob ?? null},
      not_before = ${isHeld ? at : null}, wake_at = case when enabled and ${isWanted} then ${at} end, burst_at = null
    where agent = ${job.agent} and user_id = ${job.userId}`;
  if (waiting?.hasNewer) await wakeForEvents(sql, agent, [job.userId]);
  await announce(sql, WAKES);
}

async function completed(sql: Sql, { job, failures }: Pass): Promise<Next> {
  const { decided = 0, notified = 0 } = job.counters ?? {};
  const isFruitless = job.eventCount > 0 && decided === 0;
  // One that called no model says nothing of whether the provider is up.
  if (!isFruitless && !job.skipsModel)
    await sql`update longwatch.pass_states set succeeded_at = clock_timestamp() where agent = ${job.agent} and user_id = ${job.userId}`;
  if (decided >= job.eventCount) return { failures: 0 };

  // What it did may have been for the very events that it left, and a new pass would do it again.
  if ((isFruitless && notified > 0) || (await startedEffects(sql, job.id)).length > 0) {
    await moveClaimed(sql, job, 'set_aside', 'The pass acted, but came to no decision on it.');
    const body = `Its pass ${job.id} acted, but came to no decision on them. ${SEE_SET_ASIDE}`;
    await notifyFromJob(sql, job, { title: `${job.agent} has set events aside`, body }, 'system');
    return { failures: 0 };
  }
  await blame(sql, job, 'undecided', 'The pass came to no decision on it.');
  return { failures: isFruitless ? failures + 1 : 0, isEventsFault: true };
}

async function cancelled(sql: Sql, { job }: Pass): Promise<Next> {
  const acted = await hasActed(sql, job);
  await moveClaimed(
    sql,
    job,
    acted ? 'set_aside' : 'waiting',
    `The pass was cancelled${acted ? ' after it had acted' : ''}.`,
  );
  await dropHeld(sql, job.id);
  return { failures: 0 };
}

async function failed(sql: Sql, { job, failures: before }: Pass): Promise<Next> {
  const [code, failures] = [job.error?.code ?? 'internal_error', before + 1];
  const acted = await hasActed(sql, job);
  const next = afterFailure(code, acted, failures);
  if (acted) {
    const then = next === 'carry_on' ? 'It will be carried on.' : `Carry it on with \`longwatch retry ${job.id}\`.`;
    await moveClaimed(sql, job, 'set_aside', `The pass failed (${code}) after it had acted. ${then}`);
    const body = `It failed (${code}) after it had acted, so it is not started over. ${then}`;
    if (next === 'leave') await notifyFromJob(sql, job, { title: `A pass of ${job.agent} needs you`, body }, 'system');
  } else if (job.eventCount > 0) {
    const reason = `The pass failed (${code}).`;
    if (mayBeAnEvent(code)) await blame(sql, job, code, reason);
    else await moveClaimed(sql, job, 'waiting', reason);
    // With its one event set aside the pass can still be retried, and must then send what it held.
    if (!(await keptItsEvents(sql, job))) await dropHeld(sql, job.id);
  }
  if (failures === FAILURES_TO_TELL && !(acted && next === 'leave')) {
    const body = `${failures} in a row have failed, the last with ${code}. \`longwatch show ${job.id}\` has the cause.`;
    await notifyFromJob(sql, job, { title: `Passes of ${job.agent} keep failing`, body }, 'system');
  }
  const isEventsFault = !acted && job.eventCount > 0 && mayBeAnEvent(code) && !isOutage(code);
  return { failures, retry: next !== 'leave', resumeJob: next === 'carry_on' ? job.id : undefined, isEventsFault };
}

const SEE_SET_ASIDE = '`longwatch events --status set_aside` lists them, and `longwatch events retry` puts one back.';

async function blame(sql: Sql, job: JobRow, code: string, reason: string): Promise<void> {
  if (!(await blameClaimed(sql, job, code, reason))) return;
  const body = `Every pass that had it failed. ${reason} ${SEE_SET_ASIDE}`;
  await notifyFromJob(sql, job, { title: `${job.agent} has set an event aside`, body }, 'system');
}

/** For a pass that did not complete, whose held notifications have therefore not gone out. */
async function hasActed(sql: Sql, job: JobRow): Promise<boolean> {
  // Its verdict is final, and what it leaves undone goes back to its case.
  if (job.isAttempt) return false;
  const calls = await startedEffects(sql, job.id);
  return calls.some(({ tool, effect }) => !(tool === NOTIFY && effect === 'idempotent' && job.eventCount > 0));
}
