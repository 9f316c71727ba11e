import { planSubAgent, subJobId } from './sub-agents.js';
import { argsHash } from '../core/arguments.js';
import type { ReadyTool } from '../core/config.js';
import { LIMITS } from '../core/limits.js';
import type { CallNext } from '../core/protocol.js';
import { mayHaveRun, notRun, resultOf, type CallOutput, type CallResult } from '../core/results.js';
import { untilAborted } from '../core/waiting.js';
import { bookCallTime } from '../store/budgets.js';
import { listPendingApprovals } from '../store/approvals.js';
import { getCall, isOpenIntent, settleCall, type CallRow } from '../store/calls.js';
import type { Sql } from '../store/database.js';
import { isInterrupted, isPaused, type JobRow } from '../store/jobs.js';
import { appendLog } from '../store/log.js';
import { update } from '../store/update.js';
import { getUser } from '../store/users.js';
import { reconcileTool, runTool, type Invocation } from './effects.js';
import { recordOnJob, watchingJob, withHeartbeats } from './liveness.js';
import { caller, onJob } from './ownership.js';
import type { Services } from './services.js';
import { findTool } from './tools.js';

export interface CallStep {
  head: string;
  call: string;
  afterChild?: boolean;
}

type Plan = { next: CallNext } | ({ action: 'run' | 'reconcile'; call: CallRow } & Invocation);

/**
 * Takes a call to its result, or says what it needs first: a person, or a sub-agent. Temporal may run this any number of times:
 * the intent record, not the retry policy, decides whether the tool starts.
 */
export async function runCall(services: Services, step: CallStep): Promise<CallNext> {
  return withHeartbeats(async () => {
    // A child workflow that was terminated has not closed its own job.
    if (step.afterChild) await services.closeIfLost(subJobId(step.call));
    for (let reconciled = false; ;) {
      const plan = await onJob(services, step.head, (sql, job) => planCall(services, sql, job, step.call, reconciled));
      if ('next' in plan) return plan.next;

      const began = Date.now();
      const output = plan.action === 'run' ? await run(services, plan) : await reconcile(services, plan);
      await record(services, plan, output, { elapsedMs: Date.now() - began, owner: caller().runId });
      if (output) return null;
      services.shutdown.throwIfAborted();
      reconciled = plan.action === 'reconcile';
    }
  });
}

async function planCall(services: Services, sql: Sql, job: JobRow, callId: string, reconciled: boolean): Promise<Plan> {
  const call = await getCall(sql, callId);
  const settle = async (result: CallResult): Promise<Plan> => {
    await settleCall(sql, job, call, result);
    return { next: null };
  };
  if (call.result || job.ending || !call.args) return { next: null };
  if (call.output) return settle(resultOf(call, call.output));

  const tool = await findTool(services, sql, job, call.tool);
  if (!tool || argsHash(tool, call.args) !== call.argsHash) return settle(toolChanged(call, tool));

  const context = { user: await getUser(sql, job.userId), jobId: job.id, idempotencyKey: call.id };
  // A deploy may have changed the effect since the call was made. The more careful of the two holds.
  const effects = new Set([call.effect, tool.effect]);
  const effect = effects.has('write') ? 'write' : effects.has('idempotent') ? 'idempotent' : 'read';
  const invocation = { tool, args: call.args, context, call };

  if (effect === 'write' && call.runs > 0) {
    if (!reconciled) return { action: 'reconcile', ...invocation };
    if (call.runs >= call.allowedRuns) return { next: 'unknown_outcome' };
  } else if (call.runs >= LIMITS.runsPerCall) {
    return settle(gaveUp(call));
  }
  const isApproved = call.approvedHash === call.argsHash;
  if (isSkipped(job, call)) return settle(INTERRUPTED);
  if ((call.gated || tool.asks) && !isApproved) return { next: 'tool_call' };

  if (isPaused(job)) return { next: 'resume' };
  if (tool.subAgent) return { next: await planSubAgent(services, sql, job, { call, agentId: tool.subAgent }) };

  await update(sql, 'calls', call, { runs: call.runs + 1, effect });
  return { action: 'run', ...invocation };
}

export const INTERRUPTED = notRun('skipped', 'a new message interrupted this turn.');

/** An interrupt drops what has not happened yet, but not what a person approved. */
export function isSkipped(job: JobRow, call: CallRow): boolean {
  return isInterrupted(job) && !isOpenIntent(call) && call.approvedHash === null;
}

function toolChanged(call: CallRow, tool: ReadyTool | undefined): CallResult {
  const what = `the tool ${call.tool} was ${tool ? 'changed' : 'removed'} after this call was made`;
  if (isOpenIntent(call)) return mayHaveRun(`It was started, and ${what}.`);
  return notRun('skipped', `${what}.${tool ? ' Call it again if it is still needed.' : ''}`);
}

function gaveUp(call: CallRow): CallResult {
  const what = `It timed out or lost its worker ${call.runs} times.`;
  return isOpenIntent(call) ? mayHaveRun(what) : { status: 'error', text: `Error: the call did not finish. ${what}` };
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
  const mustStop = (job: JobRow) => job.ending !== null || isSkipped(job, plan.call);
  return watchingJob(services, plan.context.jobId, mustStop, (stop) => runTool(plan, stop));
}

async function reconcile({ log, shutdown }: Services, invocation: Invocation): Promise<CallOutput | undefined> {
  const asked = reconcileTool(invocation).catch((err: unknown) => {
    log.warn({ err, job: invocation.context.jobId, tool: invocation.tool.name }, 'reconcile failed');
    return undefined;
  });
  return (await untilAborted(asked, shutdown))?.value;
}

/**
 * Stores what a tool returned, whoever owns the job by now: it is the best evidence against running the call again.
 * It becomes the model's result only if the job is still waiting for this very run.
 */
async function record(
  services: Services,
  { context }: Invocation,
  output: CallOutput | undefined,
  { elapsedMs, owner }: { elapsedMs: number; owner?: string },
): Promise<void> {
  await recordOnJob(services, context.jobId, async (sql, job) => {
    const call = await getCall(sql, context.idempotencyKey);
    await bookCallTime(sql, job, call, elapsedMs);
    if (!output) return;
    const isFirst = !call.output;
    if (isFirst) await update(sql, 'calls', call, { output });

    const isAsking =
      call.effect === 'write' && (await listPendingApprovals(sql, job.id)).some(({ callId }) => callId === call.id);
    if (job.runId === owner && !call.result && !isAsking)
      return settleCall(sql, job, call, resultOf(call, call.output ?? output));
    if (isFirst)
      await appendLog(sql, job, {
        type: 'progress',
        code: 'late_result',
        message: `${call.tool} (${call.id}) finished after all.`,
      });
  });
}
