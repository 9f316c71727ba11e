import { isApprovedByPerson } from '../../../core/kernel/calls/call-state.js';
import type { Sql } from '../../../store/kernel/base/database.js';
import type { CallRow } from '../../../store/kernel/calls/calls.js';
import type { JobRow } from '../../../store/kernel/jobs/jobs.js';
import type { Services } from '../base/services.js';

/** Tells the features if a call that a person approved has ended without success. */
export async function reportIfFailed({ features }: Services, sql: Sql, job: JobRow, call: CallRow): Promise<void> {
  const hasFailed = call.output ? !call.output.ok : call.result !== null && call.result.status !== 'ok';
  if (!hasFailed || !isApprovedByPerson(call)) return;
  for (const { approvals } of features) await approvals?.approvedCallFailed?.(sql, job, call);
}
