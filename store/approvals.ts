import type { Approval, ApprovalKind, ApprovalStatus } from '../core/approvals.js';
import { newId } from '../core/ids.js';
import type { JsonObject } from '../core/json.js';
import type { CallRow } from './calls.js';
import { json, only, type Sql } from './database.js';
import { isPaused, type JobRow } from './jobs.js';
import { appendLog } from './log.js';
import { update } from './update.js';

export interface ApprovalRow {
  id: string;
  seq: string;
  jobId: string;
  callId: string | null;
  kind: ApprovalKind;
  status: ApprovalStatus;
  reason: string;
  tool: string | null;
  args: JsonObject | null;
  argsHash: string | null;
  editable: string[];
  editedArgs: JsonObject | null;
  note: string | null;
  decidedBy: string | null;
  createdAt: Date;
  expiresAt: Date;
}

export interface NewApproval {
  kind: ApprovalKind;
  reason: string;
  ttlMs: number;
  call?: CallRow;
  editable?: string[];
}

export async function insertApproval(
  sql: Sql,
  job: JobRow,
  { kind, reason, ttlMs, call, editable = [] }: NewApproval,
): Promise<ApprovalRow> {
  const approval = only(
    await sql<ApprovalRow[]>`
      insert into longwatch.approvals (id, job_id, user_id, call_id, kind, reason, tool, args, args_hash, editable, expires_at)
      values (
        ${newId('apr')}, ${job.id}, ${job.userId}, ${call?.id ?? null}, ${kind}, ${reason}, ${call?.tool ?? null},
        ${json(sql, call?.args)}, ${call?.argsHash ?? null}, ${json(sql, editable)},
        date_trunc('milliseconds', clock_timestamp()) + make_interval(secs => ${ttlMs / 1000}))
      returning *`,
  );
  await recordChange(sql, job, approval);
  return approval;
}

export type Decision = Pick<ApprovalRow, 'status'> & Partial<Pick<ApprovalRow, 'note' | 'decidedBy' | 'editedArgs'>>;

export async function closeApproval(sql: Sql, job: JobRow, approval: ApprovalRow, decision: Decision): Promise<void> {
  await update(sql, 'approvals', approval, decision);
  await recordChange(sql, job, approval);
}

export async function cancelApprovals(sql: Sql, job: JobRow): Promise<void> {
  for (const approval of await listPendingApprovals(sql, job.id))
    await closeApproval(sql, job, approval, { status: 'cancelled' });
}

async function recordChange(sql: Sql, job: JobRow, approval: ApprovalRow): Promise<void> {
  await refreshStatus(sql, job);
  await appendLog(sql, job, {
    type: 'approval',
    approvalId: approval.id,
    callId: approval.callId,
    ...contentOf(approval),
  });
}

/** A live job's status follows from its pause and its approvals. */
export async function refreshStatus(sql: Sql, job: JobRow): Promise<void> {
  const isWaiting =
    (await sql`select from longwatch.approvals where job_id = ${job.id} and status = 'pending' limit 1`).length > 0;
  const status = isPaused(job) ? 'paused' : isWaiting ? 'waiting' : 'running';
  if (status !== job.status) await update(sql, 'jobs', job, { status });
}

export async function findApproval(sql: Sql, jobId: string, id: string): Promise<ApprovalRow | undefined> {
  const [approval] = await sql<ApprovalRow[]>`select * from longwatch.approvals where id = ${id} and job_id = ${jobId}`;
  return approval;
}

export async function listPendingApprovals(sql: Sql, jobId: string): Promise<ApprovalRow[]> {
  return sql<
    ApprovalRow[]
  >`select * from longwatch.approvals where job_id = ${jobId} and status = 'pending' order by seq`;
}

type ListedApproval = ApprovalRow & Pick<JobRow, 'agent' | 'runId' | 'attempt'>;

export async function listApprovals(
  sql: Sql,
  userId: string,
  { id, job, status, cursor, limit }: { id?: string; job?: string; status?: string; cursor?: string; limit: number },
): Promise<ListedApproval[]> {
  return sql<ListedApproval[]>`
    select a.*, j.agent, j.run_id, j.attempt from longwatch.approvals a join longwatch.jobs j on j.id = a.job_id
    where a.user_id = ${userId}
      ${id ? sql`and a.id = ${id}` : sql``}
      ${job ? sql`and a.job_id = any(array(select id from longwatch.jobs where parent_call_id is not null and lineage @> array[${job}]) || ${job}::text)` : sql``}
      ${status ? sql`and a.status = ${status}` : sql``}
      ${cursor ? sql`and a.seq < ${cursor}` : sql``}
    order by a.seq desc limit ${limit}`;
}

function contentOf(approval: ApprovalRow) {
  const { kind, status, reason, tool, args, argsHash, editable, editedArgs, note, decidedBy } = approval;
  const expiresAt = approval.expiresAt.toISOString();
  return { kind, status, reason, tool, args, argsHash, editable, editedArgs, note, decidedBy, expiresAt };
}

export function showApproval(approval: ListedApproval): Approval {
  const { id, jobId, agent, runId, attempt, createdAt } = approval;
  return { id, jobId, agent, target: { runId, attempt }, ...contentOf(approval), createdAt: createdAt.toISOString() };
}
