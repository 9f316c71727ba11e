// Notifies the approver and the job's user of an approved call that did not succeed. Callers hold the job's lock.
import { approvedCallText, troubleWith, type CallTopic } from '../../core/notifications/approved-calls.js';
import { textColumn, type Sql } from '../kernel/base/database.js';
import type { ApprovalRow } from '../kernel/calls/approvals.js';
import { getCall, type CallRow } from '../kernel/calls/calls.js';
import type { JobRow } from '../kernel/jobs/jobs.js';
import { notifyUsers } from './notifications.js';

/** Reports the job's approved calls that have gone wrong, or only `callId`. It is safe to call any number of times. */
export async function reportApprovedCalls(sql: Sql, job: JobRow, callId?: string): Promise<void> {
  const approvals = await sql<{ id: string; callId: string; isInDoubt: boolean }[]>`
    select distinct on (call_id) id, call_id, exists (
      select from longwatch.approvals
      where job_id = a.job_id and call_id = a.call_id and seq > a.seq and kind = 'unknown_outcome') as is_in_doubt
    from longwatch.approvals a
    where job_id = ${job.id} and status = 'approved' and kind in ('tool_call', 'unknown_outcome')
      ${callId ? sql`and call_id = ${callId}` : sql``}
    order by call_id, seq desc`;
  for (const approval of approvals) {
    const call = await getCall(sql, approval.callId);
    const topic = call.approver?.kind !== 'code' && troubleWith(call, approval.isInDoubt);
    if (topic) await notifyOnce(sql, job, { approvalId: approval.id, call, topic });
  }
}

export async function reportDroppedCall(sql: Sql, job: JobRow, { id, callId }: ApprovalRow): Promise<void> {
  if (callId) await notifyOnce(sql, job, { approvalId: id, call: await getCall(sql, callId), topic: 'call_not_run' });
}

type Trouble = { approvalId: string; call: CallRow; topic: CallTopic };

async function notifyOnce(sql: Sql, job: JobRow, { approvalId, call, topic }: Trouble): Promise<void> {
  const aboutCall = sql`from longwatch.notifications where job_id = ${job.id} and subject = ${call.id}`;
  if ((await sql`select ${aboutCall} and approval_id = ${approvalId} and topic = ${topic}`).length > 0) return;
  // Someone else may have approved a second run. Whoever heard that the first was in doubt hears how it ended.
  const toldBefore = await textColumn(sql`select user_id ${aboutCall}`);
  const users = [job.userId, ...(call.approver?.kind === 'user' ? [call.approver.id] : []), ...toldBefore];
  const text = approvedCallText(topic, { tool: call.tool, agent: job.agent, user: job.userId });
  await notifyUsers(sql, users, { job, approvalId }, { ...text, topic, subject: call.id });
}
