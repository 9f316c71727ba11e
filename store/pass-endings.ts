// The part of a job's closing commit that concerns its conclusion, its events and its agent's next pass.
import type { CheckedConclusion } from '../core/conclusions.js';
import { afterFailure, backoffMs, isKeyFailure, KEY_FAILURES, mayBeAnEvent } from '../core/passes.js';
import { NOTIFY } from '../core/notifications.js';
import { changeAgent, findAgent, type AgentRow } from './agents.js';
import { announce, WAKES } from './changes.js';
import type { CallRow } from './calls.js';
import type { Sql } from './database.js';
import { blameClaimed, decideEvents, moveClaimed, oldestWaiting } from './event-states.js';
import { jobAndBelow } from './families.js';
import type { JobRow } from './jobs.js';
import { dropHeld, notifyAdmins, notifyFromJob, releaseHeld } from './notifications.js';
import { lockPassState, saveState, wake } from './pass-states.js';
import { update } from './update.js';

interface Pass {
  job: JobRow;
  /** Undefined once it has left the config. */
  agent: AgentRow | undefined;
  /** How many had failed in a row before this one. */
  failures: number;
}

/** What the next sweep should do. `failures` above zero is a back-off. */
interface Next {
  failures: number;
  retry?: boolean;
  resumeJob?: string;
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
  const next = await ending(sql, { job, agent, failures });
  if (!agent) return;

  const oldest = agent.info.events ? await oldestWaiting(sql, job.agent, job.userId) : undefined;
  const wakeMs = agent.info.events?.wakeMs ?? null;
  // A cancel is not undone at once. Events that came during the pass are no backlog: they wait as any others do.
  const isBacklog = oldest !== undefined && oldest <= job.createdAt && job.status !== 'cancelled';
  const delayMs = next.failures > 0 ? backoffMs(agent.info.passes.retryDelay, next.failures) : 0;
  const at = sql`clock_timestamp() + make_interval(secs => ${delayMs / 1000})`;
  await sql`
    update longwatch.pass_states set failures = ${next.failures}, resume_job = ${next.resumeJob ?? null},
      not_before = ${delayMs > 0 ? at : null}, wake_at = case when enabled and ${next.retry === true || isBacklog} then ${at} end, burst_at = null
    where agent = ${job.agent} and user_id = ${job.userId}`;
  if (oldest && wakeMs !== null && job.status !== 'cancelled') await wake(sql, job.agent, [job.userId], wakeMs);
  await announce(sql, WAKES);
}

async function completed(sql: Sql, { job, agent, failures }: Pass): Promise<Next> {
  const decided = job.counters?.decided ?? 0;
  const isFruitless = job.eventCount > 0 && decided === 0;
  if (!isFruitless)
    await sql`update longwatch.pass_states set succeeded_at = clock_timestamp() where agent = ${job.agent} and user_id = ${job.userId}`;
  if (agent?.keyFailures && !job.skipsModel)
    await sql`update longwatch.agents set key_failures = 0 where id = ${job.agent}`;
  if (decided < job.eventCount) await blame(sql, job, 'The pass came to no decision on it.');
  return { failures: isFruitless ? failures + 1 : 0 };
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

async function failed(sql: Sql, { job, agent, failures: before }: Pass): Promise<Next> {
  const [code, failures] = [job.error?.code ?? 'internal_error', before + 1];
  const acted = await hasActed(sql, job);
  const next = afterFailure(code, acted, failures);
  if (acted) {
    const then = next === 'carry_on' ? 'It will be carried on.' : `Carry it on with \`longwatch retry ${job.id}\`.`;
    await moveClaimed(sql, job, 'set_aside', `The pass failed (${code}) after it had acted. ${then}`);
    const body = `It failed (${code}) after it had acted, so it is not started over. ${then}`;
    if (next === 'leave') await notifyFromJob(sql, job, { title: `A pass of ${job.agent} needs you`, body }, 'system');
  } else if (job.eventCount > 0) {
    await dropHeld(sql, job.id);
    if (mayBeAnEvent(code)) await blame(sql, job, `The pass failed (${code}).`);
    else await moveClaimed(sql, job, 'waiting', `The pass failed (${code}).`);
  }
  if (agent && isKeyFailure(code)) await countKeyFailure(sql, job.agent, code);
  return { failures, retry: next !== 'leave', resumeJob: next === 'carry_on' ? job.id : undefined };
}

async function blame(sql: Sql, job: JobRow, reason: string): Promise<void> {
  if (!(await blameClaimed(sql, job, reason))) return;
  const body = `Every pass that had it failed. ${reason} \`longwatch events --status set_aside\` shows it, and \`longwatch events retry\` puts it back.`;
  await notifyFromJob(sql, job, { title: `${job.agent} has set an event aside`, body }, 'system');
}

/** Whether it, or a sub-agent, started anything that a new pass would do a second time. A held notification has not gone out. */
async function hasActed(sql: Sql, job: JobRow): Promise<boolean> {
  const calls = await sql<Pick<CallRow, 'tool' | 'effect'>[]>`
    select tool, effect from longwatch.calls c where job_id = any(${jobAndBelow(sql, job.id)}) and runs > 0 and effect <> 'read'
      and not exists (select from longwatch.jobs where id = 'job_' || substr(c.id, 6))`;
  return calls.some(({ tool, effect }) => !(tool === NOTIFY && effect === 'idempotent' && job.eventCount > 0));
}

async function countKeyFailure(sql: Sql, id: string, code: string): Promise<void> {
  const agent = await findAgent(sql, id, { lock: true });
  if (!agent || agent.paused) return;
  await update(sql, 'agents', agent, { keyFailures: agent.keyFailures + 1 });
  if (agent.keyFailures < KEY_FAILURES) return;
  await changeAgent(sql, agent, { pauseWanted: true, suspension: { code, at: new Date().toISOString() } });
  const what = `${KEY_FAILURES} passes in a row failed with ${code} on ${agent.info.model}.`;
  const body = `${what} Mend the key, then run \`longwatch agents enable ${id}\`. No event is lost meanwhile.`;
  await notifyAdmins(sql, { taskQueue: agent.taskQueue, agent: id }, { title: `${id} is suspended`, body });
}
