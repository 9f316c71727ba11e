import type { NewNotification } from '../core/notifications.js';
import type { ApprovalRow } from './approvals.js';
import type { Sql } from './database.js';
import type { JobRow } from './jobs.js';

export async function notifyFromJob(
  _sql: Sql,
  _job: JobRow,
  _notification: NewNotification,
  _kind: 'agent' | 'system',
): Promise<void> {}

export async function notifyOfApproval(_sql: Sql, _job: JobRow, _approval: ApprovalRow): Promise<void> {}

export async function notifyAdmins(
  _sql: Sql,
  _about: { taskQueue: string; agent: string },
  _notification: NewNotification,
): Promise<void> {}

/** Gives how many there were. */
export async function releaseHeld(_sql: Sql, _job: JobRow): Promise<number> {
  return 0;
}

export async function dropHeld(_sql: Sql, _jobId: string): Promise<void> {}
