import { activityInfo } from '@temporalio/activity';
import type { Preview } from '../../../core/kernel/calls/approvals.js';
import { digest } from '../../../core/kernel/base/ids.js';
import { isInterruptible } from '../../../core/kernel/calls/gate.js';
import type { CallNext } from '../../../core/kernel/jobs/protocol.js';
import { resultOf, type CallOutput } from '../../../core/kernel/calls/results.js';
import { notRunAgain } from '../../../core/kernel/calls/call-state.js';
import { listPendingApprovals } from '../../../store/kernel/calls/approvals.js';
import { chargeCallTime } from '../../../store/kernel/jobs/budgets.js';
import { getCall, settleCall, type CallRow } from '../../../store/kernel/calls/calls.js';
import type { Sql } from '../../../store/kernel/base/database.js';
import { isInterrupted, isPaused, type JobRow } from '../../../store/kernel/jobs/jobs.js';
import { update } from '../../../store/kernel/base/update.js';
import { logProgress } from '../../../store/kernel/jobs/log.js';
import { closeTries, openTry } from '../../../store/kernel/user-code/tries.js';
import { authorizeCall } from './authorize.js';
import { previewTool, reconcileTool, runTool, type Invocation } from './run-tool.js';
import { requireAgent } from '../agents/hand-over.js';
import { commitWithRetries, watchingJob, withHeartbeats } from '../base/liveness.js';
import { currentRun, withCurrentJob } from '../base/current-job.js';
import { workerBusyError, withSlot, type TryAcquireSlot } from '../base/concurrency.js';
import type { Services } from '../base/services.js';
import { planSubAgent, subAgentJobId } from './sub-agents.js';
import { settleRefused } from '../approvals/withdrawals.js';
import type { UserCode } from '../user-code/names.js';
import { jobCode, runUserCode, startsAtOnce } from '../user-code/run.js';
import { reviewLostWrite } from '../user-code/suspects.js';

const PREVIEW_MS = 10_000;
const MIN_RECONCILE_MS = 10_000;

export interface CallStep {
  head: string;
  call: string;
  afterChild?: boolean;
}

interface Action extends Invocation {
  /** `wait` is a run that must wait for its turn. Its intent is not committed yet. */
  action: 'run' | 'wait' | 'reconcile' | 'preview';
  job: JobRow;
  call: CallRow;
  code: UserCode;
}

type Plan = { next: CallNext } | Action;

interface Planning {
  callId: string;
  reconciled: boolean;
  hasWaited: boolean;
  tryAcquireSlot: TryAcquireSlot;
}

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
    const makePlan = (hasWaited: boolean) =>
      withCurrentJob(services, step.head, (sql, job) =>
        planCall(services, sql, job, { callId: step.call, reconciled, hasWaited, tryAcquireSlot }),
      );
    const plan = await makePlan(false);
    if ('next' in plan) return plan.next;
    if (plan.action === 'preview') {
      await preview(services, plan);
      continue;
    }

    const confirm = async () => {
      const now = await makePlan(true);
      return 'action' in now && now.action === 'run';
    };
    const hasOutput =
      plan.action === 'reconcile' ? await reconcile(services, plan) : await run(services, plan, confirm);
    if (hasOutput) return null;
    services.shutdown.throwIfAborted();
    reconciled = plan.action === 'reconcile';
  }
}

async function planCall(
  services: Services,
  sql: Sql,
  job: JobRow,
  { callId, reconciled, hasWaited, tryAcquireSlot }: Planning,
): Promise<Plan> {
  await requireAgent(services, sql, job);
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
  const invocation = { tool, args, job, call, context: { user, jobId: job.id, idempotencyKey: call.id } };
  if (next.step === 'reconcile' || next.step === 'preview') {
    await openTry(sql, job, `${next.step} ${call.id}`);
    const code = jobCode(job, `tools.${tool.name}.${next.step}`, `${next.step} ${call.id}`);
    return { action: next.step, code, ...invocation };
  }
  if (next.step === 'ask') return { next: next.kind };
  if (isPaused(job)) return { next: 'resume' };
  if (!tryAcquireSlot(job.userId)) {
    if (isLocal) return { next: 'resume' };
    throw workerBusyError();
  }

  const code = runCode(job, call);
  if (!tool.subAgent && !hasWaited && !startsAtOnce(services, code))
    return isLocal ? { next: 'resume' } : { action: 'wait', code, ...invocation };

  if (tool.asks && ruling.action === 'allow' && call.runs === 0 && !call.approvedHash)
    await logProgress(sql, job, 'allowed_by_rule', `${call.tool}: ${ruling.reason}`);
  if (tool.subAgent) return { next: await planSubAgent(services, sql, job, { call, agentId: tool.subAgent }) };
  await update(sql, 'calls', call, { runs: call.runs + 1, effect });
  return { action: 'run', code, ...invocation };
}

function runCode(job: JobRow, call: CallRow): UserCode {
  const lost = call.runs - call.endedRuns;
  return { agent: job.agent, name: `tools.${call.tool}.run`, subject: call.id, lost, jobId: job.id };
}

async function preview(services: Services, plan: Action): Promise<void> {
  const outcome = await runUserCode(services, plan.code, { timeoutMs: PREVIEW_MS }, (signal) =>
    previewTool(plan, signal),
  );
  services.shutdown.throwIfAborted();
  const why = `the tool's preview ${outcome.status === 'blocked' ? 'crashed a worker' : 'failed or took too long'}`;
  const made: Preview = outcome.status === 'returned' ? outcome.value : { status: 'withheld', why };
  await withCurrentJob(services, null, async (sql, job) => {
    const call = await getCall(sql, plan.call.id);
    await closeTries(sql, job, `preview ${call.id}`);
    // A timed-out try of this activity may still be running. It must not put the old preview on a call edited since.
    if (digest(call.args) === digest(plan.args)) await update(sql, 'calls', call, { preview: made });
  });
}

/** Returns whether the tool gave an output. After a wait, `confirm` authorizes the call again and commits its intent. */
async function run(services: Services, plan: Action, confirm: () => Promise<boolean>): Promise<boolean> {
  const { shutdown, log } = services;
  const isRead = plan.call.effect === 'read' && plan.tool.effect === 'read';
  const onLate = (output: CallOutput) =>
    void record(services, plan, output, { elapsedMs: 0 }).catch((err: unknown) =>
      log.warn({ err }, 'a late result was not stored'),
    );
  let began: number | undefined;
  const start = (stop: AbortSignal) => {
    const options = {
      timeoutMs: plan.tool.timeoutMs,
      stop,
      ...(plan.action === 'wait' ? { confirm } : { isCleared: true }),
    };
    return runUserCode(services, plan.code, options, (signal) => {
      began = Date.now();
      return runTool(plan, signal, isRead ? undefined : onLate);
    });
  };
  const shouldAbort = (job: JobRow) => job.ending !== null || (isInterrupted(job) && isInterruptible(plan.call));
  const outcome = await (isRead ? watchingJob(services, plan.job.id, shouldAbort, start) : start(shutdown));
  if (outcome.status === 'blocked') await refuseBlocked(services, plan, outcome.error);
  if (began === undefined) return false;

  const output = outcome.status === 'returned' ? outcome.value : undefined;
  const ended = (call: CallRow) => ({ endedRuns: call.endedRuns + (output || !shutdown.aborted ? 1 : 0) });
  await record(services, plan, output, { elapsedMs: Date.now() - began, owner: currentRun().runId, ended });
  return output !== undefined;
}

function refuseBlocked(services: Services, plan: Action, { message }: Error): Promise<void> {
  return withCurrentJob(services, null, async (sql, job) => {
    const call = await getCall(sql, plan.call.id);
    const result = notRunAgain(call, { status: 'error', text: `Error: ${message}.` });
    if (!call.result && !call.output) await settleRefused(services, sql, job, call, result);
  });
}

/** Returns whether the tool's `reconcile` found an output. */
async function reconcile(services: Services, plan: Action): Promise<boolean> {
  const { job, call, tool, code } = plan;
  if (call.runs > call.endedRuns && code.lost === 0) await reviewLostWrite(services, runCode(job, call));
  const began = Date.now();
  const options = { timeoutMs: Math.max(tool.timeoutMs, MIN_RECONCILE_MS) };
  const outcome =
    tool.definition.reconcile && (await runUserCode(services, code, options, (signal) => reconcileTool(plan, signal)));
  if (outcome?.status === 'stopped') return false;

  const output = outcome?.status === 'returned' ? outcome.value : undefined;
  const ended = () => ({ endedRuns: call.runs });
  await record(services, plan, output, { elapsedMs: Date.now() - began, owner: currentRun().runId, ended });
  await withCurrentJob(services, null, (sql, locked) => closeTries(sql, locked, `reconcile ${call.id}`));
  return output !== undefined;
}

interface Recording {
  elapsedMs: number;
  /** The workflow run that waits for the output. */
  owner?: string;
  /** Updates the count of ended runs. */
  ended?: (call: CallRow) => Pick<CallRow, 'endedRuns'>;
}

/**
 * Stores a tool's output even if another run owns the job by now, because it proves that the call must not run again. The
 * output becomes the call's result only if the job is still waiting for this run of the tool.
 */
async function record(
  services: Services,
  { context }: Invocation,
  output: CallOutput | undefined,
  { elapsedMs, owner, ended }: Recording,
): Promise<void> {
  await commitWithRetries(services, context.jobId, async (sql, job) => {
    const call = await getCall(sql, context.idempotencyKey);
    const isFirst = output && !call.output;
    const changes = {
      workMs: await chargeCallTime(sql, job, call, elapsedMs),
      ...ended?.(call),
      ...(isFirst && { output }),
    };
    const hasPendingApproval =
      call.effect === 'write' && (await listPendingApprovals(sql, job.id)).some(({ callId }) => callId === call.id);
    if (output && job.runId === owner && !call.result && !hasPendingApproval)
      return settleCall(sql, job, call, resultOf(call, call.output ?? output), changes);

    await update(sql, 'calls', call, changes);
    if (isFirst) await logProgress(sql, job, 'late_result', `${call.tool} (${call.id}) finished after all.`);
  });
}
