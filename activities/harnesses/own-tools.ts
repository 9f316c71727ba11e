// Runs a tool of the harness's own, once the gate has allowed its call.
import type { HarnessCallOptions } from '../../core/harnesses/definitions.js';
import { notRunAgain } from '../../core/kernel/calls/call-state.js';
import { notRun } from '../../core/kernel/calls/results.js';
import type { Sql } from '../../store/kernel/base/database.js';
import { update } from '../../store/kernel/base/update.js';
import { getCall, type CallRow } from '../../store/kernel/calls/calls.js';
import { isPaused, type JobRow } from '../../store/kernel/jobs/jobs.js';
import { appendLog } from '../../store/kernel/jobs/log.js';
import { markUntrusted } from '../../store/kernel/jobs/untrusted.js';
import { settleRefused } from '../kernel/approvals/withdrawals.js';
import { commitWithRetries } from '../kernel/base/liveness.js';
import type { Services } from '../kernel/base/services.js';
import { execute, runCode, storeRun, type Action } from '../kernel/calls/actions.js';
import { authorizeCall, noteIfAllowedByRule } from '../kernel/calls/authorize.js';
import type { Run } from './run.js';

type Work = NonNullable<HarnessCallOptions['run']>;

/** Afterwards the call has a result, is back with the gate, or cannot start yet. */
export async function runOwnTool(run: Run, callId: string, work: Work): Promise<void> {
  const { services } = run;
  if (run.ownCalls.has(callId)) return;
  run.ownCalls.add(callId);
  // Counted before the intent commits, so that the run is not stopped in between.
  run.ownWrites.add(callId);
  try {
    const plan = await run.commit(async (sql, job) =>
      run.signal.aborted ? 'wait' : recordIntent(services, sql, job, callId, work),
    );
    if (plan === 'wait') return;
    if (plan !== 'gate') {
      if (plan.call.effect === 'read') run.ownWrites.delete(callId);
      if (await runAndStore(run, plan)) return;
    }
  } finally {
    run.ownWrites.delete(callId);
    run.ownCalls.delete(callId);
  }
  await run.tellWorkflow();
}

/** The call may have waited for days since the gate saw it, so it is authorized again. */
async function recordIntent(
  services: Services,
  sql: Sql,
  job: JobRow,
  callId: string,
  work: Work,
): Promise<Action | 'gate' | 'wait'> {
  const call = await getCall(sql, callId);
  if (call.result || job.ending || isPaused(job)) return 'wait';
  // An earlier try of this transaction committed, and its reply was lost.
  if (!call.leftToCaller || call.runs > call.endedRuns) {
    if (call.leftToCaller) await update(sql, 'calls', call, { leftToCaller: false, endedRuns: call.runs });
    return 'gate';
  }
  const next = await authorizeCall(services, sql, job, call, { isReconciled: true });
  if (next.step !== 'run') {
    await update(sql, 'calls', call, { leftToCaller: false });
    return 'gate';
  }

  const { tool, args, effect, user } = next;
  const note = noteIfAllowedByRule(call, next);
  if (note) await appendLog(sql, job, note);
  await markUntrusted(sql, job, tool.untrusted ? [tool.name] : []);
  const code = runCode(job, call);
  await update(sql, 'calls', call, { runs: call.runs + 1, effect });
  return {
    action: 'run',
    tool: { ...tool, definition: { ...tool.definition, run: (_args, { signal }) => work(signal) } },
    context: { user, jobId: job.id, idempotencyKey: call.id },
    args,
    job,
    call,
    code,
  };
}

/** Returns whether the call got its result. The output is stored even if another run has taken over. */
async function runAndStore(run: Run, plan: Action): Promise<boolean> {
  const { services } = run;
  const ran = (await execute(services, plan, { dropped: run.signal })) ?? { output: undefined, elapsedMs: 0 };
  const store = async (sql: Sql, job: JobRow) => {
    await storeRun(services, sql, job, plan, ran);
    const call = await getCall(sql, plan.call.id);
    // A later run may have started the call again by now.
    if (!call.result && call.runs === plan.call.runs)
      await update(sql, 'calls', call, { leftToCaller: false, endedRuns: call.runs });
    return call.result !== null;
  };
  return (await run.guarded(() => commitWithRetries(services, plan.job.id, store))) ?? true;
}

/** Closes calls that were allowed while the harness was stopped, and that this run has not made again. */
export async function skipCalls(
  { services }: Run,
  sql: Sql,
  job: JobRow,
  calls: CallRow[],
  why: string,
): Promise<void> {
  for (const call of calls) await settleRefused(services, sql, job, call, notRunAgain(call, notRun('skipped', why)));
}
