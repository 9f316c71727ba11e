import { BY_CODE } from '../../../core/kernel/calls/approvals.js';
import { newId } from '../../../core/kernel/base/ids.js';
import { isRecord } from '../../../core/kernel/base/json.js';
import { checkSize } from '../../../core/kernel/base/validation.js';
import { showApproval } from '../../../store/kernel/calls/approval-lists.js';
import { findApproval, type ApprovalRow } from '../../../store/kernel/calls/approvals.js';
import { insertIntervention } from '../../../store/kernel/jobs/interventions.js';
import type { JobRow } from '../../../store/kernel/jobs/jobs.js';
import { getUser } from '../../../store/kernel/access/users.js';
import { logProgress } from '../../../store/kernel/jobs/log.js';
import { closeTries, openTry } from '../../../store/kernel/user-code/tries.js';
import { addedCallContext } from '../agents/contexts.js';
import { agentOf } from '../agents/lookup.js';
import { watchingJob, withHeartbeats } from '../base/liveness.js';
import { withCurrentJob } from '../base/current-job.js';
import type { Services } from '../base/services.js';
import { jobCode, runUserCode } from '../user-code/run.js';

const APPROVER_MS = 30_000;

/** Runs the agent's `approver` function. Its answer is stored as an ordinary command, which `endConsultation` applies. */
export async function consultApprover(services: Services, { id }: { id: string }): Promise<void> {
  await withHeartbeats(async () => {
    const asked = await withCurrentJob(services, null, async (sql, job) => {
      const approval = await findApproval(sql, job.id, id);
      if (approval?.status !== 'pending') return undefined;
      await openTry(sql, job, id);
      return { job, approval };
    });
    if (!asked) return;
    const answer = await ask(services, asked.job, asked.approval);

    await withCurrentJob(services, null, async (sql, job) => {
      await closeTries(sql, job, id);
      if (!answer) return;
      if ((await findApproval(sql, job.id, id))?.status !== 'pending') return;
      const ref = newId('cmd');
      const message = `The approver failed or timed out on ${id}. The worker's log has the cause.`;
      if (answer === 'failed') await logProgress(sql, job, 'approver_failed', message);
      else await insertIntervention(sql, job, { ref, id: ref, payload: answer, issuedBy: BY_CODE, via: 'approver' });
    });
  });
}

async function ask(services: Services, job: JobRow, approval: ApprovalRow): Promise<object | 'failed' | undefined> {
  const user = await getUser(services.db, job.userId);
  const shown = showApproval({ ...approval, agent: job.agent, runId: job.runId, attempt: job.attempt }, user);
  const added = await addedCallContext(services, services.db, job, approval.callId ?? undefined);
  const asking = (signal: AbortSignal) =>
    agentOf(services, job)?.definition.approver?.(shown, { ...added, user, jobId: job.id, signal });
  const code = jobCode(job, 'approver', approval.id);
  const outcome = await watchingJob(
    services,
    job.id,
    ({ waitingSince }) => waitingSince === null,
    (stop) =>
      runUserCode(services, code, { timeoutMs: APPROVER_MS, stop }, async (signal) =>
        toCommand(await asking(signal), approval),
      ),
  );
  if (outcome.status === 'returned') return outcome.value;
  services.shutdown.throwIfAborted();
  return outcome.status === 'stopped' ? undefined : 'failed';
}

function toCommand(answer: unknown, approval: ApprovalRow): object | undefined {
  if (answer === undefined || answer === null) return undefined;
  const fields = isRecord(answer) ? answer : { decision: answer };
  const command = { ...fields, kind: 'respond_to_approval', approvalId: approval.id, argsHash: approval.argsHash };
  checkSize(command);
  return command;
}
