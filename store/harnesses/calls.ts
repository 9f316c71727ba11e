// The keys by which a harness finds its calls again.
import type { CallPart } from '../../core/kernel/turns/transcript.js';
import { firstRow, json, type Sql } from '../kernel/base/database.js';
import { write } from '../kernel/base/transactions.js';
import { insertCalls, toCallRow, type CallRow, type NewCall } from '../kernel/calls/calls.js';
import type { JobRow } from '../kernel/jobs/jobs.js';
import { appendLog } from '../kernel/jobs/log.js';
import { callEntries } from '../kernel/turns/replies.js';
import { getEntry } from '../kernel/turns/transcript.js';

export interface CallKey {
  key: string;
  callId: string;
  requestHash: string;
}

export function findKey(sql: Sql, job: JobRow, key: string): Promise<CallKey | undefined> {
  return firstRow(sql<CallKey[]>`
    select key, call_id, request_hash from longwatch.harness_calls where job_id = ${job.id} and key = ${key}`);
}

/** The oldest identical call that an earlier run did not handle, and that this run has not made yet. */
export function findRepeated(sql: Sql, job: JobRow, run: number, requestHash: string): Promise<CallKey | undefined> {
  return firstRow(sql<CallKey[]>`
    select key, call_id, request_hash from longwatch.harness_calls
    where job_id = ${job.id} and request_hash = ${requestHash} and run < ${run} and not is_handled order by seq limit 1`);
}

/** Records that this run has made the call. */
export async function putKey(sql: Sql, job: JobRow, run: number, { key, callId, requestHash }: CallKey): Promise<void> {
  const statement = sql`
    insert into longwatch.harness_calls (job_id, key, call_id, request_hash, run)
    values (${job.id}, ${key}, ${callId}, ${requestHash}, ${run})
    on conflict (job_id, key) do update set run = excluded.run`;
  await write(sql, statement);
}

export async function markHandled(sql: Sql, job: JobRow, keys: string[] | 'all'): Promise<void> {
  const chosen = keys === 'all' ? sql`` : sql`and key = any(${keys}::text[])`;
  await write(
    sql,
    sql`update longwatch.harness_calls set is_handled = true where job_id = ${job.id} and not is_handled ${chosen}`,
  );
}

type UnhandledCall = Pick<CallRow, 'tool' | 'input' | 'result'> & { key: string };

/** The last `most` of them, oldest first. */
export async function listUnhandled(sql: Sql, job: JobRow, most: number): Promise<UnhandledCall[]> {
  const rows = await sql<UnhandledCall[]>`
    select k.key, c.tool, c.input, c.result from longwatch.harness_calls k join longwatch.calls c on c.id = k.call_id
    where k.job_id = ${job.id} and not k.is_handled order by k.seq desc limit ${most}`;
  return rows.toReversed();
}

/** Only the head can have calls without a result, so a call that overlaps others joins their entry. */
export async function joinOpenCalls(sql: Sql, job: JobRow, head: string, part: CallPart, call: NewCall): Promise<void> {
  const { message } = await getEntry(sql, head);
  if (message.role !== 'assistant') throw new Error(`the head of ${job.id} has no calls`);
  const joined = { ...message, parts: [...message.parts, part] };
  await write(sql, sql`update longwatch.entries set message = ${json(sql, joined)} where id = ${head}`);
  await insertCalls(sql, job, [toCallRow(call, job.id, head)], message.parts.length);
  await appendLog(sql, job, ...callEntries([call], Math.max(1, job.turns)));
}

/** Whether the call `c` was allowed while the harness was stopped, and the present run has not made it again. */
export function isLeftOver(sql: Sql) {
  return sql`c.left_to_caller and exists (
    select from longwatch.harness_calls k join longwatch.harness_jobs h using (job_id) where k.call_id = c.id and k.run < h.run)`;
}

export function listLeftOverCalls(sql: Sql, job: JobRow): Promise<CallRow[]> {
  return sql<CallRow[]>`
    select * from longwatch.calls c
    where entry_id = ${job.head} and job_id = ${job.id} and result is null and ${isLeftOver(sql)} order by position`;
}

/** Gives the calls that a run left running back to the gate, which finds that their outcome is unknown. */
export async function takeBackStartedCalls(sql: Sql, job: JobRow): Promise<void> {
  const statement = sql`
    update longwatch.calls set left_to_caller = false, ended_runs = runs
    where job_id = ${job.id} and left_to_caller and runs > ended_runs`;
  await write(sql, statement);
}
