// Reports approvals that need a role which no user has. Otherwise they would expire without anyone being notified.
import { noApproverText } from '../../core/notifications/texts.js';
import { findApproval, type ApprovalRow } from '../kernel/calls/approvals.js';
import type { Database, Sql } from '../kernel/base/database.js';
import { lockJob, type JobRow } from '../kernel/jobs/jobs.js';
import { logProgress } from '../kernel/jobs/log.js';
import { isActiveUser } from './conditions.js';
import { notifyAdmins } from './notifications.js';
import { update } from '../kernel/base/update.js';
import { transact } from '../kernel/base/transactions.js';

type Unanswerable = Pick<ApprovalRow, 'id' | 'jobId'>;

/** If no user can answer the approval, notifies the admins and writes to the job's log, once until someone can. */
export async function reportIfUnanswerable(sql: Sql, job: JobRow, approval: ApprovalRow): Promise<void> {
  const { approvers } = approval;
  if (!approvers) return;
  const able =
    await sql`select from longwatch.users where role = any(${approvers}::text[]) and ${isActiveUser(sql)} limit 1`;
  const isUnanswerable = able.length === 0;
  if (isUnanswerable === approval.reportedUnanswerable) return;
  await update(sql, 'approvals', approval, { reportedUnanswerable: isUnanswerable });
  if (!isUnanswerable) return;

  const message = `Nobody can answer ${approval.id}: no user has the role ${approvers.join(' or ')}. The admins have been told.`;
  await logProgress(sql, job, 'no_approver', message);
  await notifyAdmins(sql, job, noApproverText({ ...approval, approvers, agent: job.agent, user: job.userId }));
}

/** Pending approvals that have lost their last possible approver, or have gained one since that was reported. */
export async function listUnanswerable(sql: Sql, taskQueue: string, limit: number): Promise<Unanswerable[]> {
  return sql<Unanswerable[]>`
    select a.id, a.job_id from longwatch.approvals a join longwatch.jobs j on j.id = a.job_id
    where a.status = 'pending' and a.approvers is not null and j.task_queue = ${taskQueue}
      and a.reported_unanswerable = (a.approvers && array(select distinct role from longwatch.users where ${isActiveUser(sql)}))
    order by a.seq limit ${limit}`;
}

export async function reportUnanswerable(db: Database, { id, jobId }: Unanswerable): Promise<void> {
  await transact(db, async (sql) => {
    const job = await lockJob(sql, jobId);
    const approval = await findApproval(sql, jobId, id);
    if (job && approval?.status === 'pending') await reportIfUnanswerable(sql, job, approval);
  });
}
