// What a harness's job keeps between the runs of its harness. Every write needs the job's lock.
import type { HarnessEvents } from '../../core/harnesses/definitions.js';
import { firstRow, json, type Sql } from '../kernel/base/database.js';
import { write } from '../kernel/base/transactions.js';
import { isSubAgentOfCall } from '../kernel/calls/calls.js';
import type { JobRow } from '../kernel/jobs/jobs.js';
import { getEntry } from '../kernel/turns/transcript.js';
import { isLeftOver } from './calls.js';

/** The migration describes each column. */
export interface HarnessJob {
  jobId: string;
  run: number;
  isRunning: boolean;
  attempt: number | null;
  prompt: string | null;
  state: { value?: unknown } | null;
  handledMessages: number;
  said: string[];
}

export function findHarnessJob(sql: Sql, jobId: string): Promise<HarnessJob | undefined> {
  return firstRow(sql<HarnessJob[]>`select * from longwatch.harness_jobs where job_id = ${jobId}`);
}

export async function putHarnessJob(sql: Sql, row: HarnessJob): Promise<void> {
  const statement = sql`
    insert into longwatch.harness_jobs (job_id, run, is_running, attempt, prompt, state, handled_messages, said)
    values (${row.jobId}, ${row.run}, ${row.isRunning}, ${row.attempt}, ${json(sql, row.prompt)}, ${json(sql, row.state)},
      ${row.handledMessages}, ${row.said}::text[])
    on conflict (job_id) do update set run = excluded.run, is_running = excluded.is_running, attempt = excluded.attempt,
      prompt = excluded.prompt, handled_messages = excluded.handled_messages, said = excluded.said`;
  await write(sql, statement);
}

export async function isCurrentRun(sql: Sql, jobId: string, run: number): Promise<boolean> {
  return (
    (await sql`select from longwatch.harness_jobs where job_id = ${jobId} and run = ${run} and is_running`).length > 0
  );
}

export async function saveState(sql: Sql, job: JobRow, state: HarnessJob['state'], handledMessages: number) {
  const statement = sql`
    update longwatch.harness_jobs set state = ${json(sql, state)}, handled_messages = ${handledMessages}
    where job_id = ${job.id}`;
  await write(sql, statement);
}

/** Keeps the last `most` digests. */
export async function rememberSaid(sql: Sql, job: JobRow, digest: string, most: number): Promise<void> {
  const statement = sql`
    update longwatch.harness_jobs set said = said[greatest(1, cardinality(said) - ${most}::int + 2):] || ${digest}::text
    where job_id = ${job.id}`;
  await write(sql, statement);
}

/** With `handledMessages`, the run is done with its prompt, and the next one gets a new prompt. */
export async function endRun(sql: Sql, job: JobRow, handledMessages?: number): Promise<void> {
  const promptDone =
    handledMessages === undefined ? sql`` : sql`, prompt = null, said = '{}', handled_messages = ${handledMessages}`;
  await write(
    sql,
    sql`update longwatch.harness_jobs set is_running = false, attempt = null ${promptDone} where job_id = ${job.id}`,
  );
}

export interface RunStatus {
  run: number;
  hasOpenCalls: boolean;
  /** This run has made one of the open calls. The others are left over from earlier runs. */
  waitsForCall: boolean;
  waitsForSubAgent: boolean;
}

export function readRunStatus(sql: Sql, job: JobRow): Promise<RunStatus | undefined> {
  const open = sql`select from longwatch.calls c where entry_id = ${job.head} and job_id = ${job.id} and result is null`;
  return firstRow(sql<RunStatus[]>`
    select run, exists (${open}) as has_open_calls, exists (${open} and not (${isLeftOver(sql)})) as waits_for_call,
      exists (${open} and exists (select from longwatch.jobs sub where ${isSubAgentOfCall(sql)})) as waits_for_sub_agent
    from longwatch.harness_jobs where job_id = ${job.id}`);
}

/** The injected messages in the job's transcript that came after the one numbered `after`, oldest first. */
export async function listDelivered(sql: Sql, job: JobRow, after: number): Promise<HarnessEvents['inject_message'][]> {
  const rows = await sql<{ payload: { text: string; priority?: 'interrupt' } }[]>`
    select payload from longwatch.interventions
    where job_id = ${job.id} and message_number > ${after} and message_number <= ${job.delivered} order by message_number`;
  return rows.map(({ payload: { text, priority } }) => ({ text, priority: priority ?? 'normal' }));
}

/** The user's messages at the end of the job's transcript, oldest first. */
export async function listUnanswered(sql: Sql, job: JobRow): Promise<string[]> {
  const texts: string[] = [];
  for (let id = job.head; id;) {
    const { message, parentId } = await getEntry(sql, id);
    if (message.role !== 'user') break;
    texts.unshift(message.text);
    id = parentId;
  }
  return texts;
}
