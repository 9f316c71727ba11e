import { newId } from '../../../core/kernel/base/ids.js';
import type { CallResult } from '../../../core/kernel/calls/results.js';
import {
  callsOf,
  textOf,
  type Message,
  type Reply,
  type Summary,
  type Transcript,
} from '../../../core/kernel/turns/transcript.js';
import { listCalls, logResult, type NewCall } from '../calls/calls.js';
import { firstRow, json, only, type Sql } from '../base/database.js';
import type { JobRow } from '../jobs/jobs.js';
import { appendLog, logProgress } from '../jobs/log.js';
import { write } from '../base/transactions.js';
import { update } from '../base/update.js';

export interface EntryRow {
  id: string;
  jobId: string;
  parentId: string | null;
  turn: number | null;
  accepted: boolean;
  summaryId: string | null;
  message: Message;
}

export async function getEntry(sql: Sql, id: string): Promise<EntryRow> {
  return only(await sql<EntryRow[]>`select * from longwatch.entries where id = ${id}`);
}

/** Appends an entry that is not a model's reply. It is accepted at once, without waiting for the workflow. */
export async function appendEntry(sql: Sql, job: JobRow, message: Message): Promise<string> {
  const id = newId('msg');
  await sql`
    insert into longwatch.entries (id, job_id, parent_id, summary_id, accepted, message)
    values (${id}, ${job.id}, ${job.head}, ${job.summaryId}, true, ${json(sql, message)})`;
  await update(sql, 'jobs', job, { head: id });
  return id;
}

export async function appendUserMessage(sql: Sql, job: JobRow, text: string): Promise<void> {
  await appendEntry(sql, job, { v: 1, role: 'user', text });
  await appendLog(sql, job, { type: 'message', role: 'user', text });
}

/** Identifies a reply, so that a retried activity can find the one that it stored. */
export interface ReplyKey {
  jobId: string;
  attempt: number;
  parentId: string;
}

type StoredReply = { id: string; message: Reply };

export async function findReply(sql: Sql, { jobId, attempt, parentId }: ReplyKey): Promise<StoredReply | undefined> {
  return firstRow(sql<StoredReply[]>`
    select id, message from longwatch.entries where job_id = ${jobId} and attempt = ${attempt} and parent_id = ${parentId}`);
}

/** Stores a reply outside the transcript. It stays hidden until the workflow accepts it: see `acceptHead`. */
export async function insertReply(sql: Sql, job: JobRow, reply: Reply): Promise<string> {
  const id = newId('msg');
  const message: Message = { v: 1, role: 'assistant', ...reply };
  const statement = sql`
    insert into longwatch.entries (id, job_id, parent_id, attempt, turn, summary_id, accepted, message)
    values (${id}, ${job.id}, ${job.head}, ${job.attempt}, ${job.turns + 1}, ${job.summaryId}, false, ${json(sql, message)})`;
  await write(sql, statement);
  return id;
}

/** Activities get the workflow's head as input. The first one to see a new reply adds it to the transcript and the log. */
export async function acceptHead(sql: Sql, job: JobRow, head: string | null): Promise<void> {
  if (head === null || head === job.head) return;
  const [[entry], calls] = await Promise.all([
    sql<(EntryRow & { seenBefore: string[] })[]>`
    update longwatch.entries set accepted = true where id = ${head} and not accepted
    returning *, (select seen_orientation from longwatch.jobs where id = ${job.id}) as seen_before`,
    listCalls(sql, head),
  ]);
  if (entry?.message.role !== 'assistant') return;
  if (entry.parentId !== job.head) throw new Error(`reply ${head} does not follow the head of job ${job.id}`);

  const turn = job.turns + 1;
  await update(sql, 'jobs', job, { head, turns: turn, setback: null });
  const { parts, problem, problemCode, orientation } = entry.message;
  if (String(orientation ?? []) !== String(entry.seenBefore)) await noteOrientation(sql, job, orientation ?? []);
  const [text, reasoning] = [textOf(parts, 'text'), textOf(parts, 'reasoning') || undefined];
  const hasCalls = callsOf(parts).length > 0;
  if (text || reasoning || !hasCalls)
    await appendLog(sql, job, { type: 'message', role: 'assistant', text, reasoning, turn, orientation });
  if (problem) await logProgress(sql, job, problemCode ?? 'invalid_output', `${problem}. The model is asked again.`);
  if (hasCalls) await logCalls(sql, job, calls, turn, orientation);
}

async function noteOrientation(sql: Sql, job: JobRow, seen: string[]): Promise<void> {
  await sql`update longwatch.jobs set seen_orientation = ${seen}::text[] where id = ${job.id}`;
  const message = `From turn ${job.turns}, the model sees ${seen.join(', ') || 'no orientation'}.`;
  await logProgress(sql, job, 'orientation', message);
}

export async function logCalls(
  sql: Sql,
  job: JobRow,
  calls: NewCall[],
  turn: number,
  orientation?: string[],
): Promise<void> {
  for (const call of calls) {
    const { id: callId, tool, args, input, result } = call;
    await appendLog(sql, job, { type: 'tool_call', callId, tool, args: args ?? input, turn, orientation });
    if (result) await logResult(sql, job, call, result);
  }
}

/** The last entry of one of a job's turns. */
export async function findTurn(sql: Sql, jobId: string, turn: number): Promise<string | undefined> {
  const [entry] = await sql<{ id: string }[]>`
    select id from longwatch.entries where job_id = ${jobId} and turn = ${turn} and accepted`;
  return entry?.id;
}

export async function insertSummary(sql: Sql, job: JobRow, throughId: string, summary: Summary): Promise<string> {
  const id = newId('sum');
  await sql`insert into longwatch.summaries (id, job_id, through_id, summary) values (${id}, ${job.id}, ${throughId}, ${json(sql, summary)})`;
  await update(sql, 'jobs', job, { summaryId: id });
  return id;
}

interface LoadedEntry extends Pick<EntryRow, 'id' | 'parentId' | 'message'> {
  results: Record<string, CallResult | null> | null;
}

/**
 * Walks back from `head` to the summary, so that a turn costs no more in a long job than in a short one. With `known`,
 * an earlier load under the same summary, it reads only what has been added since.
 */
export async function loadTranscript(
  sql: Sql,
  head: string,
  summaryId: string | null,
  known?: Transcript,
): Promise<Transcript> {
  const [summarised] = summaryId
    ? await sql<{ summary: Summary; throughId: string }[]>`
        select summary, through_id from longwatch.summaries where id = ${summaryId}`
    : [];
  const knownHead = known?.entryIds?.at(-1);
  const stops = [summarised?.throughId ?? '', knownHead ?? ''];
  const entries = await sql<LoadedEntry[]>`
    with recursive chain as (
      select id, parent_id, message, 0 as age from longwatch.entries where id = ${head}
      union all
      select e.id, e.parent_id, e.message, age + 1
      from chain, lateral (select * from longwatch.entries where id = chain.parent_id limit 1) e
      where chain.parent_id <> all(${stops}::text[])
    )
    select id, parent_id, message, (select json_object_agg(id, result) from longwatch.calls where entry_id = chain.id) as results
    from chain order by age desc`;

  const before = entries[0]?.parentId === knownHead ? known : undefined;
  const results = new Map(before?.results);
  for (const [callId, result] of entries.flatMap((entry) => Object.entries(entry.results ?? {}))) {
    if (result) results.set(callId, result);
  }
  return {
    summary: summarised?.summary,
    messages: [...(before?.messages ?? []), ...entries.map(({ message }) => message)],
    entryIds: [...(before?.entryIds ?? []), ...entries.map(({ id }) => id)],
    results,
  };
}
