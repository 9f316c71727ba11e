// How events pass through an agent's hands. The pass state of the agent and the user is locked for all of it.
import type { CheckedConclusion } from '../core/conclusions.js';
import { isHopeless } from '../core/passes.js';
import { json, type Sql } from './database.js';
import type { JobRow } from './jobs.js';

/** Untried events come first, oldest first. Those that have failed come after, in ever smaller batches of their own. */
export async function nextBatch(sql: Sql, agent: string, userId: string, size: number): Promise<string[]> {
  const waiting = await sql<{ eventId: string; failures: number; batchLimit: number | null }[]>`
    select event_id, failures, batch_limit from longwatch.event_states
    where agent = ${agent} and user_id = ${userId} and status = 'waiting' order by failures, event_seq limit ${size}`;
  const [first] = waiting;
  return waiting
    .filter(({ failures, batchLimit }) => failures === first?.failures && batchLimit === first.batchLimit)
    .slice(0, first?.batchLimit ?? size)
    .map(({ eventId }) => eventId);
}

export async function claimEvents(sql: Sql, job: JobRow, ids: string[]): Promise<void> {
  await sql`
    update longwatch.event_states set status = 'claimed', job_id = ${job.id}
    where agent = ${job.agent} and event_id = any(${ids}::text[])`;
}

/** Whether a failed pass still has all its events, set aside for it. Without them it cannot be carried on. */
export async function keptItsEvents(sql: Sql, job: JobRow): Promise<boolean> {
  const kept =
    await sql`select from longwatch.event_states where job_id = ${job.id} and status = 'set_aside' for update`;
  return kept.length === job.eventCount;
}

export async function reclaimEvents(sql: Sql, job: JobRow): Promise<void> {
  await sql`update longwatch.event_states set status = 'claimed' where job_id = ${job.id} and status = 'set_aside'`;
}

function claimedBy(sql: Sql, job: JobRow) {
  return sql`job_id = ${job.id} and status = 'claimed'`;
}

/** Without `decisions`, the whole batch is done. The first decision on an event counts. Gives how many are done. */
export async function decideEvents(sql: Sql, job: JobRow, decisions: CheckedConclusion['decisions']): Promise<number> {
  const results = await Promise.all(
    decisions?.map(
      ({ event, decision, reason }) => sql`
        update longwatch.event_states set status = 'done', decision = ${json(sql, decision)}, reason = ${json(sql, reason)}
        where ${claimedBy(sql, job)} and event_id = ${event}`,
    ) ?? [sql`update longwatch.event_states set status = 'done', reason = null where ${claimedBy(sql, job)}`],
  );
  return results.reduce((sum, { count }) => sum + count, 0);
}

export async function moveClaimed(
  sql: Sql,
  job: JobRow,
  status: 'waiting' | 'set_aside',
  reason: string,
): Promise<void> {
  await sql`update longwatch.event_states set status = ${status}, reason = ${json(sql, reason)} where ${claimedBy(sql, job)}`;
}

/** Counts a failure against the events that a pass still holds, and lets them go. True if that set one aside. */
export async function blameClaimed(sql: Sql, job: JobRow, reason: string): Promise<boolean> {
  const [event] = await sql<{ loneFailures: number; firstFailedAt: Date }[]>`
    update longwatch.event_states set failures = failures + 1, lone_failures = lone_failures + ${job.eventCount === 1 ? 1 : 0},
      batch_limit = ${Math.ceil(job.eventCount / 2)}, first_failed_at = coalesce(first_failed_at, now())
    where ${claimedBy(sql, job)} returning lone_failures, first_failed_at`;
  const mayBeHopeless = event && job.eventCount === 1 && isHopeless(event.loneFailures, true);
  const successes = mayBeHopeless
    ? await sql`select from longwatch.pass_states where agent = ${job.agent} and succeeded_at >= ${event.firstFailedAt} limit 1`
    : undefined;
  const isSetAside = successes !== undefined && isHopeless(event?.loneFailures ?? 0, successes.length > 0);
  await moveClaimed(sql, job, isSetAside ? 'set_aside' : 'waiting', reason);
  return isSetAside;
}

/** When the oldest of the waiting events came. */
export async function oldestWaiting(sql: Sql, agent: string, userId: string): Promise<Date | undefined> {
  const [event] = await sql<{ receivedAt: Date }[]>`
    select received_at from longwatch.events where user_id = ${userId} and seq = (
      select min(event_seq) from longwatch.event_states where agent = ${agent} and user_id = ${userId} and status = 'waiting')`;
  return event?.receivedAt;
}

/** Gives an event that was set aside a fresh start, alone. Gives the agents that had set it aside. */
export async function requeueEvent(sql: Sql, id: string): Promise<string[]> {
  const states = await sql<{ agent: string }[]>`
    update longwatch.event_states set status = 'waiting', failures = 0, lone_failures = 0, batch_limit = 1, first_failed_at = null
    where event_id = ${id} and status = 'set_aside' returning agent`;
  return states.map(({ agent }) => agent);
}

export async function listUsersWaiting(sql: Sql, agent: string): Promise<string[]> {
  const users = await sql<{ userId: string }[]>`
    select distinct user_id from longwatch.event_states where agent = ${agent} and status = 'waiting'`;
  return users.map(({ userId }) => userId);
}
