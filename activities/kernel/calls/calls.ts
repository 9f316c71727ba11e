import { activityInfo } from '@temporalio/activity';
import type { Preview } from '../../../core/kernel/calls/approvals.js';
import { digest } from '../../../core/kernel/base/ids.js';
import { isInterruptible } from '../../../core/kernel/calls/gate.js';
import type { CallNext } from '../../../core/kernel/jobs/protocol.js';
import { resultOf, type CallOutput } from '../../../core/kernel/calls/results.js';
import { untilAborted } from '../../../core/kernel/base/timeouts.js';
import { listPendingApprovals } from '../../../store/kernel/calls/approvals.js';
import { chargeCallTime } from '../../../store/kernel/jobs/budgets.js';
import { getCall, settleCall, type CallRow } from '../../../store/kernel/calls/calls.js';
import type { Sql } from '../../../store/kernel/base/database.js';
import { isInterrupted, isPaused, type JobRow } from '../../../store/kernel/jobs/jobs.js';
import { update } from '../../../store/kernel/base/update.js';
import { logProgress } from '../../../store/kernel/jobs/log.js';
import { authorizeCall } from './authorize.js';
import { previewTool, reconcileTool, runTool, type Invocation } from './run-tool.js';
import { commitWithRetries, watchingJob, withHeartbeats } from '../base/liveness.js';
import { currentRun, withCurrentJob } from '../base/current-job.js';
import { workerBusyError, withSlot, type TryAcquireSlot } from '../base/concurrency.js';
import type { Services } from '../base/services.js';
import { planSubAgent, subAgentJobId } from './sub-agents.js';
import { settleRefused } from '../approvals/withdrawals.js';

export interface CallStep {
  head: string;
  call: string;
  afterChild?: boolean;
}

type Plan = { next: CallNext } | ({ action: 'run' | 'reconcile' | 'preview'; call: CallRow } & Invocation);

/**
 * Runs a call and stores its result, or returns what it needs first: an approval or a sub-agent. Temporal may retry this any
 * number of times. The call's intent record (`runs`), not the retry policy, decides whether the tool starts.
 */
export async function runCall(services: Services, step: CallStep): Promise<CallNext> {
  return withHeartbeats(() => withSlot(services, (tryAcquireSlot) => advance(services, step, tryAcquireSlot)));
}

async function advance(services: Services, step: CallStep, tryAcquireSlot: TryAcquireSlot): Promise<CallNext> {
  // A child workflow that was terminated has not closed its own job.
  if (step.afterChild) await services.closeIfLost(subAgentJobId(step.call));
  for (let reconciled = false; ;) {
    const plan = await withCurrentJob(services, step.head, (sql, job) =>
      planCall(services, sql, job, { callId: step.call, reconciled, tryAcquireSlot }),
    );
    if ('next' in plan) return plan.next;
    if (plan.action === 'preview') {
      await preview(services, plan);
      continue;
    }

    const began = Date.now();
    const output = plan.action === 'run' ? await run(services, plan) : await reconcile(services, plan);
    await record(services, plan, output, { elapsedMs: Date.now() - began, owner: currentRun().runId });
    if (output) return null;
    services.shutdown.throwIfAborted();
    reconciled = plan.action === 'reconcile';
  }
}

async function planCall(
  services: Services,
  sql: Sql,
  job: JobRow,
  { callId, reconciled, tryAcquireSlot }: { callId: string; reconciled: boolean; tryAcquireSlot: TryAcquireSlot },
): Promise<Plan> {
  const [call, approvals] = await Promise.all([getCall(sql, callId), listPendingApprovals(sql, job.id)]);
  // A sub-agent may have ended this job, and the workflow may not know yet.
  if (job.ending) return { next: 'resume' };
  if (call.output) await settleCall(sql, job, call, resultOf(call, call.output));
  if (call.result) return { next: null };
  // A pending approval must be answered, even if a new rule would now allow the call.
  const pending = approvals.find((approval) => approval.callId === call.id);
  if (pending) return { next: pending.kind };

  const next = await authorizeCall(services, sql, job, call, { isReconciled: reconciled });
  if (next.step === 'refuse') {
    await settleRefused(services, sql, job, call, next.result);
    return { next: null };
  }
  const { tool, args, effect, user, ruling } = next;
  // A deploy may have changed the tool so that it cannot run locally. The workflow then retries with a normal activity.
  const { isLocal } = activityInfo();
  if (isLocal && !(tool.definition.local && effect === 'read')) return { next: 'resume' };
  const invocation = { tool, args, call, context: { user, jobId: job.id, idempotencyKey: call.id } };
  if (next.step === 'reconcile' || next.step === 'preview') return { action: next.step, ...invocation };
  if (next.step === 'ask') return { next: next.kind };
  if (isPaused(job)) return { next: 'resume' };
  if (!tryAcquireSlot(job.userId)) {
    if (isLocal) return { next: 'resume' };
    throw workerBusyError();
  }

  if (tool.asks && ruling.action === 'allow' && call.runs === 0 && !call.approvedHash)
    await logProgress(sql, job, 'allowed_by_rule', `${call.tool}: ${ruling.reason}`);
  if (tool.subAgent) return { next: await planSubAgent(services, sql, job, { call, agentId: tool.subAgent }) };
  await update(sql, 'calls', call, { runs: call.runs + 1, effect });
  return { action: 'run', ...invocation };
}

async function preview(services: Services, invocation: Invocation): Promise<void> {
  const { context, tool } = invocation;
  const asked = previewTool(invocation).catch((err: unknown): Preview => {
    services.log.warn({ err, job: context.jobId, tool: tool.name }, 'a preview failed');
    return { status: 'withheld', why: "the tool's preview failed or took too long" };
  });
  const made = await untilAborted(asked, services.shutdown);
  services.shutdown.throwIfAborted();
  await withCurrentJob(services, null, async (sql) => {
    const call = await getCall(sql, context.idempotencyKey);
    // A timed-out try of this activity may still be running. It must not put the old preview on a call edited since.
    if (digest(call.args) === digest(invocation.args)) await update(sql, 'calls', call, { preview: made?.value });
  });
}

async function run(services: Services, plan: Invocation & { call: CallRow }): Promise<CallOutput | undefined> {
  const { shutdown } = services;
  if (plan.call.effect !== 'read') {
    return runTool(plan, shutdown, (output) => {
      record(services, plan, output, { elapsedMs: 0 }).catch((err: unknown) =>
        services.log.warn({ err }, 'a late result was not stored'),
      );
    });
  }
  const shouldAbort = (job: JobRow) => job.ending !== null || (isInterrupted(job) && isInterruptible(plan.call));
  return watchingJob(services, plan.context.jobId, shouldAbort, (stop) => runTool(plan, stop));
}

async function reconcile({ log, shutdown }: Services, invocation: Invocation): Promise<CallOutput | undefined> {
  const asked = reconcileTool(invocation).catch((err: unknown) => {
    log.warn({ err, job: invocation.context.jobId, tool: invocation.tool.name }, 'reconcile failed');
    return undefined;
  });
  return (await untilAborted(asked, shutdown))?.value;
}

/**
 * Stores a tool's output even if another run owns the job by now, because it proves that the call must not run again. The
 * output becomes the call's result only if the job is still waiting for this run of the tool.
 */
async function record(
  services: Services,
  { context }: Invocation,
  output: CallOutput | undefined,
  { elapsedMs, owner }: { elapsedMs: number; owner?: string },
): Promise<void> {
  await commitWithRetries(services, context.jobId, async (sql, job) => {
    const call = await getCall(sql, context.idempotencyKey);
    const isFirst = output && !call.output;
    const changes = { workMs: await chargeCallTime(sql, job, call, elapsedMs), ...(isFirst && { output }) };
    const hasPendingApproval =
      call.effect === 'write' && (await listPendingApprovals(sql, job.id)).some(({ callId }) => callId === call.id);
    if (output && job.runId === owner && !call.result && !hasPendingApproval)
      return settleCall(sql, job, call, resultOf(call, call.output ?? output), changes);

    await update(sql, 'calls', call, changes);
    if (isFirst) await logProgress(sql, job, 'late_result', `${call.tool} (${call.id}) finished after all.`);
  });
}
