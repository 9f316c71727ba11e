import type { Budget } from '../../../core/kernel/jobs/budgets.js';
import { stale } from '../../../core/kernel/jobs/interventions.js';
import type { JobError } from '../../../core/kernel/jobs/jobs.js';
import { mayHaveRun, notRun, type CallOutput } from '../../../core/kernel/calls/results.js';
import { textOf } from '../../../core/kernel/turns/transcript.js';
import { cancelApprovals } from '../calls/approvals.js';
import { getCall, isOpenIntent, knownResult, listOpenCalls, reopenUnsettledCalls, settleCall } from '../calls/calls.js';
import { lockCases } from '../../maintenance/cases/rows.js';
import { attemptPart, keyPart, observerPart, passPart } from '../../closing-features.js';
import { runClosingPart, type ClosingPart } from './closing-parts.js';
import type { Sql } from '../base/database.js';
import { takeDraft } from './drafts.js';
import { reclaimEvents } from '../../events/states.js';
import { listUnjudged, recordVerdict } from './interventions.js';
import { listLiveChildren, type Ending, type JobRow } from './jobs.js';
import { appendLog } from './log.js';
import { applyConclusion } from '../../passes/endings.js';
import { findHead } from '../../releases/releases.js';
import { getEntry } from '../turns/transcript.js';
import { update } from '../base/update.js';
import { countingUsageLast, countUsage } from './usage.js';

/** Tells a job to stop. Nothing new starts from here on, and nobody is left with a question to answer. */
export async function beginEnding(sql: Sql, job: JobRow, ending: Ending): Promise<void> {
  if (job.ending) return;
  await countingUsageLast(sql, async () => {
    await update(sql, 'jobs', job, { ending, paused: false, status: 'running' });
    await cancelApprovals(sql, job);
    // Their workflows hear of it through Temporal, but from this commit on they too start nothing.
    for (const child of await listLiveChildren(sql, job)) await beginEnding(sql, child, endingBelow(job, ending));
  });
}

/** Fails the job that a limit belongs to, which is `job` or one above it, so that its retry carries them all on. */
export async function failHolder(sql: Sql, job: JobRow, holder: JobRow, error: JobError): Promise<void> {
  const ending: Ending = { status: 'failed', error };
  if (holder !== job) await beginEnding(sql, job, endingBelow(holder, ending));
  await beginEnding(sql, holder, ending);
}

/** A failed job may be carried on, so its sub-agents fail too, and are carried on with it. */
function endingBelow(parent: JobRow, ending: Ending): Ending {
  if (ending.status === 'cancelled') return ending;
  return {
    status: 'failed',
    error: { code: 'parent_ended', message: `its parent, ${parent.id}, stopped. It goes on when that does.` },
  };
}

/**
 * Ends a job and leaves nothing of it open: no approval, no call without a result, no command without an outcome.
 * Locks are taken in one order: jobs, the user's cases, the agent, release heads, the pass state, usage.
 */
export function closeJob(sql: Sql, job: JobRow, ending: Ending): Promise<void> {
  return countingUsageLast(sql, () => close(sql, job, ending));
}

async function close(sql: Sql, job: JobRow, wanted: Ending): Promise<void> {
  await beginEnding(sql, job, wanted);
  const ending = job.ending ?? wanted;
  const children = await listLiveChildren(sql, job);
  // A sub-agent may open cases though its parent does not.
  if (job.isObserved || job.isAttempt || children.length > 0) await lockCases(sql, job.userId);
  if (job.isPass) await runClosingPart(sql, job, keyPart(job, ending));
  for (const child of children) await close(sql, child, endingBelow(job, wanted));
  await settleOpenCalls(sql, job, ending);

  if (job.isObserved) await runClosingPart(sql, job, observerPart({ ...job, ...ending }));
  const verdict = job.isAttempt ? await runClosingPart(sql, job, attemptPart(job, ending)) : undefined;
  const concluded =
    ending.status === 'completed'
      ? await runClosingPart(sql, job, conclusionPart(job))
      : { output: null, counters: null };
  const { status, error } = concluded ? ending : UNCONCLUDED;
  const output = verdict ?? concluded?.output ?? null;
  await update(sql, 'jobs', job, { status, output, counters: concluded?.counters, error, endedAt: new Date() });
  if (job.isPass) await runClosingPart(sql, job, passPart(job));

  for (const sent of await listUnjudged(sql, job.id)) {
    await recordVerdict(sql, job, sent, stale('finished', `the job is finished (${status}).`));
  }
  await countUsage(sql, job, { [status]: 1 });
  await appendLog(sql, job, { type: 'end', status, output, error });
  // A failed sub-job may yet be carried on, which is for its parent to decide.
  if (job.parentCallId && status !== 'failed')
    await update(sql, 'calls', await getCall(sql, job.parentCallId), { output: outputForParent(job) });
}

async function settleOpenCalls(sql: Sql, job: JobRow, { status }: Ending): Promise<void> {
  const why = status === 'cancelled' ? 'was cancelled' : 'stopped';
  for (const call of await listOpenCalls(sql, job)) {
    const result = isOpenIntent(call)
      ? mayHaveRun(`The job ${why} before its result was stored.`)
      : notRun('skipped', `the job ${why} first.`);
    await settleCall(sql, job, call, knownResult(call, result));
    if (isOpenIntent(call)) await update(sql, 'calls', call, { unsettled: true });
  }
}

/** A job whose decisions, state and notifications were not stored must not be reported as completed. */
const UNCONCLUDED: Ending = {
  status: 'failed',
  error: {
    code: 'internal_error',
    message: "the job's conclusion could not be stored. Its log has the cause. Mend that, then retry the job.",
  },
};

function conclusionPart(job: JobRow): ClosingPart<Pick<JobRow, 'output' | 'counters'>> {
  return { what: 'store a conclusion', run: (sql) => complete(sql, job) };
}

/** The model's last answer in this job, if it gave one. */
export async function answerOf(sql: Sql, job: JobRow): Promise<unknown> {
  const last = job.head ? await getEntry(sql, job.head) : undefined;
  if (last?.jobId !== job.id || last.message.role !== 'assistant') return null;
  return last.message.output === undefined ? textOf(last.message.parts, 'text') : last.message.output;
}

async function complete(sql: Sql, job: JobRow): Promise<Pick<JobRow, 'output' | 'counters'>> {
  const { conclusion, isUndecided } = await takeDraft(sql, job);
  const decisions = conclusion?.decisions ?? (isUndecided && []);
  const output = conclusion?.output === undefined ? await answerOf(sql, job) : conclusion.output;
  return {
    output,
    counters: conclusion || job.eventCount > 0 ? await applyConclusion(sql, job, { ...conclusion, decisions }) : null,
  };
}

export function outputForParent({ status, output, error }: JobRow): CallOutput {
  if (status === 'completed') return { ok: true, text: typeof output === 'string' ? output : JSON.stringify(output) };
  const how = status === 'failed' ? 'failed' : 'was cancelled';
  return { ok: false, text: `The sub-agent ${how} (${error?.message}). What it did before that has happened.` };
}

/** Makes a failed job live again, for a new run to claim. A provider's cooldown still holds. */
export async function reopenJob(sql: Sql, job: JobRow, budget: Budget): Promise<void> {
  const attempt = job.attempt + 1;
  const setback = job.setback && { ...job.setback, count: 0 };
  // Its words may be what it failed by, and have been mended since.
  const releaseId = job.kind === 'job' ? ((await findHead(sql, job.agent))?.releaseId ?? null) : null;
  const change =
    job.releaseId && releaseId !== job.releaseId ? `, with the release ${releaseId} in place of ${job.releaseId}` : '';
  await update(sql, 'jobs', job, {
    releaseId,
    status: 'running',
    runId: null,
    attempt,
    setback,
    budget,
    hookTries: 0,
    workAtRetry: job.workMs,
    windowTokens: null,
    parksAtRetry: job.parks,
    ending: null,
    error: null,
    endedAt: null,
  });
  await reopenUnsettledCalls(sql, job);
  if (job.eventCount > 0) await reclaimEvents(sql, job);
  await appendLog(sql, job, { type: 'progress', code: 'retried', message: `Retried as attempt ${attempt}${change}.` });
}
