import type { LogEntry, NewLogEntry } from '../../../core/kernel/jobs/log.js';
import { LIMITS } from '../../../core/kernel/base/limits.js';
import { toPage, type Page } from '../../../core/kernel/base/pages.js';
import { firstRowsUpTo } from '../base/byte-limits.js';
import { announcement } from '../base/changes.js';
import { json, type Sql } from '../base/database.js';
import type { JobRow } from './jobs.js';
import { write } from '../base/transactions.js';

/** The job's lock makes entries commit in `seq` order, so a reader that resumes after a given `seq` misses none. */
export async function appendLog(sql: Sql, job: JobRow, ...entries: NewLogEntry[]): Promise<void> {
  const statement = sql`
    with job as (update longwatch.jobs set log_seq = log_seq + ${entries.length} where id = ${job.id} returning id, log_seq)
    ${logInsert(sql, job.id, entries)}`;
  await write(sql, statement);
}

/** For a statement whose part `job` adds the number of entries to the job's `log_seq`, and returns `id` and `log_seq`. */
export function logInsert(sql: Sql, jobId: string, entries: NewLogEntry[]) {
  return sql`
    insert into longwatch.log (job_id, seq, entry)
    select id, log_seq - ${entries.length} + position, entry
    from job, json_array_elements(${json(sql, entries)}) with ordinality as added (entry, position)
    returning ${announcement(sql, jobId)}`;
}

export function logProgress(sql: Sql, job: JobRow, code: string, message: string): Promise<void> {
  return appendLog(sql, job, { type: 'progress', code, message });
}

export async function readLog(sql: Sql, jobId: string, after: number, limit: number): Promise<Page<LogEntry>> {
  const entries = sql`
    select seq, at, entry from longwatch.log where job_id = ${jobId} and seq > ${after}::bigint order by seq limit ${limit + 1}`;
  const bytes = { order: sql`seq`, columns: ['entry'], maxBytes: LIMITS.pageBytes };
  const rows = await firstRowsUpTo<{ seq: number; at: Date; entry: NewLogEntry }>(sql, entries, bytes);
  return toPage(rows, limit, ({ seq, at, entry }) => ({ seq, at: at.toISOString(), ...entry }));
}

/** Logs why a job that was restored from a backup now needs approval for its writes. */
export function logRestore(sql: Sql, job: JobRow): Promise<void> {
  const message =
    "The database was restored from a backup. There is no record of what this job did after the backup, so each of its writes now needs a person's approval.";
  return logProgress(sql, job, 'restored', message);
}
