import type { IdenticalCall } from '../../core/gateway/repeats.js';
import type { Job } from '../../core/kernel/jobs/jobs.js';
import { firstRow, onlyRow, type Sql } from '../kernel/base/database.js';

declare module '../kernel/jobs/jobs.js' {
  interface JobRow {
    /** It makes one call for an MCP client. */
    isGatewayCall: boolean;
  }
}

export interface GatewayRequest {
  callId: string;
  jobId: string;
  tool: string;
  /** The arguments, as JSON. */
  input: string;
}

export interface GatewayCall {
  callId: string;
  jobId: string;
  createdAt: Date;
}

export async function insertGatewayCall(sql: Sql, request: GatewayRequest, requestHash: string): Promise<void> {
  const { callId, jobId, tool, input } = request;
  await sql`
    insert into longwatch.gateway_calls (call_id, job_id, request_hash, tool, input)
    values (${callId}, ${jobId}, ${requestHash}, ${tool}, ${input})`;
}

export function getGatewayRequest(sql: Sql, jobId: string): Promise<GatewayRequest> {
  return onlyRow(sql<GatewayRequest[]>`
    select call_id, job_id, tool, input from longwatch.gateway_calls where job_id = ${jobId}`);
}

export function findGatewayCall(sql: Sql, of: Pick<Job, 'user' | 'agent'>, callId: string) {
  return firstRow(sql<GatewayCall[]>`
    select call_id, job_id, j.created_at from longwatch.gateway_calls g join longwatch.jobs j on j.id = g.job_id
    where call_id = ${callId} and j.user_id = ${of.user} and j.agent = ${of.agent}`);
}

/** The latest one. Ages are by Postgres's clock, so that all servers agree. */
export async function findIdenticalCall(
  sql: Sql,
  requestHash: string,
): Promise<(GatewayCall & IdenticalCall) | undefined> {
  type Row = GatewayCall & Omit<IdenticalCall, 'status'> & { result: Pick<IdenticalCall, 'status'> | null };
  const row = await firstRow(sql<Row[]>`
    select call_id, g.job_id, j.created_at, is_acknowledged, c.effect, c.result,
      coalesce(c.runs > 0, false) as has_started, j.parks > 0 as has_asked,
      (extract(epoch from now() - j.ended_at) * 1000)::float8 as ended_ms_ago,
      (extract(epoch from now() - g.sent_at) * 1000)::float8 as sent_ms_ago
    from longwatch.gateway_calls g join longwatch.jobs j on j.id = g.job_id left join longwatch.calls c on c.id = g.call_id
    where g.request_hash = ${requestHash} order by g.seq desc limit 1`);
  return row && { ...row, status: row.result?.status ?? null };
}

export async function recordSent(sql: Sql, callId: string): Promise<void> {
  await sql`update longwatch.gateway_calls set sent_at = now() where call_id = ${callId} and sent_at is null`;
}

/** Does nothing before the result has been sent, because no client can have it yet. */
export async function acknowledge(sql: Sql, callId: string): Promise<void> {
  await sql`update longwatch.gateway_calls set is_acknowledged = true where call_id = ${callId} and sent_at is not null`;
}

/** For a job that is retried, and so will have a new result. */
export async function forgetSent(sql: Sql, jobId: string): Promise<void> {
  await sql`update longwatch.gateway_calls set sent_at = null, is_acknowledged = false where job_id = ${jobId}`;
}
