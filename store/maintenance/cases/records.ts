// Who did what to a case, when and why.
import type { CaseRecord } from '../../../core/maintenance/cases/contracts.js';
import { CASE_LIMITS } from '../../../core/maintenance/cases/cases.js';
import type { CaseRow } from './rows.js';
import { andEqual, firstRow, json, onlyRow, type Sql } from '../../kernel/base/database.js';

export interface RecordRow extends Pick<CaseRecord, 'type' | 'agent' | 'jobId' | 'reason' | 'orientation'> {
  caseId: string | null;
  /** A user's id, or a name in brackets such as `(timer)`. No user's id can have that form. */
  actor: string;
  until: Date | null;
  requestId: string | null;
  requestHash: string | null;
  at: Date;
}

export type NewRecord = Pick<RecordRow, 'type' | 'actor'> &
  Partial<Pick<RecordRow, 'jobId' | 'reason' | 'until' | 'orientation' | 'requestId' | 'requestHash'>>;

/** Without `about.id`, the record is about the agent's whole frontier. */
export async function addRecord(
  sql: Sql,
  about: Pick<CaseRow, 'agent' | 'userId'> & { id?: string },
  { type, actor, jobId = null, reason, until = null, orientation, requestId = null, requestHash = null }: NewRecord,
): Promise<RecordRow> {
  return onlyRow(sql<RecordRow[]>`
    insert into longwatch.case_records
      (agent, user_id, case_id, type, actor, job_id, reason, until, orientation, request_id, request_hash)
    values (
      ${about.agent}, ${about.userId}, ${about.id ?? null}, ${type}, ${actor}, ${jobId}, ${json(sql, reason)}, ${until},
      ${json(sql, orientation)}, ${requestId}, ${requestHash})
    returning *`);
}

export async function findRecordByRequest(sql: Sql, userId: string, requestId: string): Promise<RecordRow | undefined> {
  return firstRow(sql<RecordRow[]>`
    select * from longwatch.case_records where user_id = ${userId} and request_id = ${requestId}`);
}

/** The case's latest records, oldest first. */
export async function listHistory(sql: Sql, caseId: string): Promise<CaseRecord[]> {
  const records = await sql<RecordRow[]>`
    select * from longwatch.case_records where case_id = ${caseId} order by seq desc limit ${CASE_LIMITS.history}`;
  return records.map(showRecord).toReversed();
}

export async function findLastQuiet(sql: Sql, userId: string, agent?: string): Promise<CaseRecord | null> {
  const [record] = await sql<RecordRow[]>`
    select * from longwatch.case_records where user_id = ${userId} and case_id is null ${andEqual(sql, { agent })}
    order by seq desc limit 1`;
  return record ? showRecord(record) : null;
}

export function showRecord({ type, agent, actor, jobId, reason, until, orientation, at }: RecordRow): CaseRecord {
  const deadline = until?.toISOString() ?? null;
  // Older builds stored "… is active", which stops being true at a rollback.
  const why = type === 'resolved' && reason ? reason.replace(/ is active$/, ' was activated') : reason;
  return { type, agent, by: actor, jobId, reason: why, until: deadline, orientation, at: at.toISOString() };
}
