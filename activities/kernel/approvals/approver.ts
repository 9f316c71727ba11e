import { activityInfo } from '@temporalio/activity';
import { BY_CODE } from '../../../core/kernel/calls/approvals.js';
import type { ApproverAnswer } from '../../../core/kernel/agents/definitions.js';
import { newId } from '../../../core/kernel/base/ids.js';
import { isRecord } from '../../../core/kernel/base/json.js';
import { checkSize } from '../../../core/kernel/base/validation.js';
import { untilAborted, within } from '../../../core/kernel/base/timeouts.js';
import { findApproval, showApproval, type ApprovalRow } from '../../../store/kernel/calls/approvals.js';
import { insertIntervention } from '../../../store/kernel/jobs/interventions.js';
import type { JobRow } from '../../../store/kernel/jobs/jobs.js';
import { getUser } from '../../../store/kernel/access/users.js';
import { logProgress } from '../../../store/kernel/jobs/log.js';
import { agentOf } from '../agents/lookup.js';
import { watchingJob, withHeartbeats } from '../base/liveness.js';
import { withCurrentJob } from '../base/current-job.js';
import type { Services } from '../base/services.js';

const APPROVER_MS = 30_000;

/** Runs the agent's `approver` function. Its answer is stored as an ordinary command, which `endConsultation` applies. */
export async function consultApprover(services: Services, { id }: { id: string }): Promise<void> {
  // Do not retry, because the approver function may be what crashed the last worker.
  if (activityInfo().attempt > 1) return;
  await withHeartbeats(async () => {
    const asked = await withCurrentJob(services, null, async (sql, job) => ({
      job,
      approval: await findApproval(sql, job.id, id),
    }));
    if (asked.approval?.status !== 'pending') return;
    const answer = await ask(services, asked.job, asked.approval).catch((err: unknown) => {
      services.log.warn({ err, job: asked.job.id }, 'the approver failed');
      return 'failed' as const;
    });
    if (!answer) return;

    await withCurrentJob(services, null, async (sql, job) => {
      if ((await findApproval(sql, job.id, id))?.status !== 'pending') return;
      const ref = newId('cmd');
      const message = `The approver failed or timed out on ${id}. The worker's log has the cause.`;
      if (answer === 'failed') await logProgress(sql, job, 'approver_failed', message);
      else await insertIntervention(sql, job, { ref, id: ref, payload: answer, issuedBy: BY_CODE, via: 'approver' });
    });
  });
}

async function ask(services: Services, job: JobRow, approval: ApprovalRow): Promise<object | undefined> {
  const user = await getUser(services.db, job.userId);
  const shown = showApproval({ ...approval, agent: job.agent, runId: job.runId, attempt: job.attempt }, user);
  const asking = (signal: AbortSignal) =>
    agentOf(services, job)?.definition.approver?.(shown, { user, jobId: job.id, signal });
  const answered = await watchingJob(
    services,
    job.id,
    ({ waitingSince }) => waitingSince === null,
    (stop) => untilAborted(within<ApproverAnswer>(APPROVER_MS, asking), stop),
  );
  const answer = answered?.value;
  if (answer === undefined || answer === null) return undefined;
  const fields = isRecord(answer) ? answer : { decision: answer };
  const command = { ...fields, kind: 'respond_to_approval', approvalId: approval.id, argsHash: approval.argsHash };
  checkSize(command);
  return command;
}
