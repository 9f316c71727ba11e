// A model's reply counts only once it is accepted. That makes it the job's head, and adds it to the log.
import type { NewLogEntry } from '../../../core/kernel/jobs/log.js';
import { callsOf, textOf, type Message, type Reply } from '../../../core/kernel/turns/transcript.js';
import { firstRow, json, type Sql } from '../base/database.js';
import { write } from '../base/transactions.js';
import { update } from '../base/update.js';
import { insertCalls, listCalls, resultEntry, type CallRow, type NewCall } from '../calls/calls.js';
import type { JobRow } from '../jobs/jobs.js';
import { appendLog } from '../jobs/log.js';
import type { EntryRow } from './transcript.js';

/** Identifies a reply, so that a retried activity can find the one that it stored. */
export interface ReplyKey {
  jobId: string;
  attempt: number;
  parentId: string;
}

export interface StoredReply<Call = NewCall> {
  id: string;
  reply: Reply;
  calls: Call[];
}

export async function findReply(sql: Sql, { jobId, attempt, parentId }: ReplyKey): Promise<StoredReply | undefined> {
  const found = await firstRow(sql<{ id: string; reply: Reply }[]>`
    select id, message as reply from longwatch.entries
    where job_id = ${jobId} and attempt = ${attempt} and parent_id = ${parentId}`);
  return found && { ...found, calls: await listCalls(sql, found.id) };
}

/** Stores a reply outside the transcript. It stays hidden until the workflow accepts it: see `acceptHead`. */
export function insertReply(sql: Sql, job: JobRow, stored: StoredReply<CallRow>): Promise<void> {
  return insert(sql, job, stored, { accepted: false });
}

export async function isReplyStored(sql: Sql, id: string): Promise<boolean> {
  return (await sql`select from longwatch.entries where id = ${id}`).length > 0;
}

/** Stores a reply whose reads have started in its own turn. `reads` has their rows as they are now, and `notes` are logged. */
export async function insertAcceptedReply(
  sql: Sql,
  job: JobRow,
  made: StoredReply<CallRow>,
  { reads, notes }: { reads: CallRow[]; notes: NewLogEntry[] },
): Promise<void> {
  const calls = made.calls.map((call) => reads.find(({ id }) => id === call.id) ?? call);
  await insert(sql, job, { ...made, calls }, { accepted: true });
  const results = reads.flatMap((read) => (read.result ? resultEntry(read, read.result) : []));
  await advanceTo(sql, job, made, [...notes, ...results]);
}

async function insert(
  sql: Sql,
  job: JobRow,
  { id, reply, calls }: StoredReply<CallRow>,
  { accepted }: { accepted: boolean },
): Promise<void> {
  const message: Message = { v: 1, role: 'assistant', ...reply };
  const statement = sql`
    insert into longwatch.entries (id, job_id, parent_id, attempt, turn, summary_id, accepted, message)
    values (${id}, ${job.id}, ${job.head}, ${job.attempt}, ${job.turns + 1}, ${job.summaryId}, ${accepted}, ${json(sql, message)})`;
  await write(sql, statement);
  await insertCalls(sql, calls);
}

/** Activities get the workflow's head as input. The first one to see a new reply adds it to the transcript and the log. */
export async function acceptHead(sql: Sql, job: JobRow, head: string | null): Promise<void> {
  if (head === null || head === job.head) return;
  const [[entry], calls] = await Promise.all([
    sql<EntryRow[]>`update longwatch.entries set accepted = true where id = ${head} and not accepted returning *`,
    listCalls(sql, head),
  ]);
  if (entry?.message.role !== 'assistant') return;
  if (entry.parentId !== job.head) throw new Error(`reply ${head} does not follow the head of job ${job.id}`);
  await advanceTo(sql, job, { id: head, reply: entry.message, calls });
}

async function advanceTo(
  sql: Sql,
  job: JobRow,
  { id, reply, calls }: StoredReply,
  after: NewLogEntry[] = [],
): Promise<void> {
  const turn = job.turns + 1;
  await update(sql, 'jobs', job, { head: id, turns: turn, setback: null });
  const { parts, problem, problemCode = 'invalid_output', orientation } = reply;
  const entries = await noteOrientation(sql, job, orientation ?? []);
  const [text, reasoning] = [textOf(parts, 'text'), textOf(parts, 'reasoning') || undefined];
  if (text || reasoning || callsOf(parts).length === 0)
    entries.push({ type: 'message', role: 'assistant', text, reasoning, turn, orientation });
  if (problem) entries.push({ type: 'progress', code: problemCode, message: `${problem}. The model is asked again.` });
  await appendLog(sql, job, ...entries, ...callEntries(calls, turn, orientation), ...after);
}

/** Returns a log entry if this turn saw other orientation than the last one. */
async function noteOrientation(sql: Sql, job: JobRow, seen: string[]): Promise<NewLogEntry[]> {
  if (String(seen) === String(job.seenOrientation)) return [];
  await write(sql, sql`update longwatch.jobs set seen_orientation = ${seen}::text[] where id = ${job.id}`);
  job.seenOrientation = seen;
  const message = `From turn ${job.turns}, the model sees ${seen.join(', ') || 'no orientation'}.`;
  return [{ type: 'progress', code: 'orientation', message }];
}

/** The log entries for a reply's calls, and for the results that they have so far. */
export function callEntries(calls: NewCall[], turn: number, orientation?: string[]): NewLogEntry[] {
  return calls.flatMap((call): NewLogEntry[] => {
    const { id: callId, tool, args, input, result } = call;
    const made: NewLogEntry = { type: 'tool_call', callId, tool, args: args ?? input, turn, orientation };
    return result ? [made, resultEntry(call, result)] : [made];
  });
}
