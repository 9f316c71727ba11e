import type { Budget } from '../core/budgets.js';
import { stale } from '../core/interventions.js';
import type { JobError } from '../core/jobs.js';
import { mayHaveRun, notRun, type CallOutput } from '../core/results.js';
import { textOf } from '../core/transcript.js';
import { cancelApprovals } from './approvals.js';
import { closeAttempt } from './attempts.js';
import { getCall, isOpenIntent, knownResult, listOpenCalls, reopenUnsettledCalls, settleCall } from './calls.js';
import { lockCases } from './case-rows.js';
import type { Sql } from './database.js';
import { takeDraft } from './drafts.js';
import { reclaimEvents } from './event-states.js';
import { listUnjudged, recordVerdict } from './interventions.js';
import { listLiveChildren, type Ending, type JobRow } from './jobs.js';
import { appendLog } from './log.js';
import { observeJob } from './observer.js';
import { applyConclusion, endPass } from './pass-endings.js';
import { lockWatch, recordOutcome } from './probation.js';
import { findHead } from './releases.js';
import { judgeKey } from './suspensions.js';
import { getEntry } from './transcript.js';
import { update } from './update.js';
import { countUsage } from './usage.js';

/** Tells a job to stop. Nothing new starts from here on, and nobody is left with a question to answer. */
export async function beginEnding(sql: Sql, job: JobRow, ending: Ending): Promise<void> {
  if (job.ending) return;
  await update(sql, 'jobs', job, { ending, paused: false, status: 'running' });
  await cancelApprovals(sql, job);
  // Their workflows hear of it through Temporal, but from this commit on they too start nothing.
  for (const child of await listLiveChildren(sql, job)) await beginEnding(sql, child, endingBelow(job, ending));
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

/** Ends a job and leaves nothing of it open: no approval, no call without a result, no command without an outcome. */
export async function closeJob(sql: Sql, job: JobRow, ending: Ending): Promise<void> {
  await beginEnding(sql, job, ending);
  const { status, error } = job.ending ?? ending;
  const why = status === 'cancelled' ? 'was cancelled' : 'stopped';

  // Locks are taken in one order, by a sub-agent's closing too: the user's cases, an agent, its release head, pass states.
  if (job.isObserved) await lockCases(sql, job.userId);
  for (const child of await listLiveChildren(sql, job)) await closeJob(sql, child, endingBelow(job, ending));
  for (const call of await listOpenCalls(sql, job)) {
    const result = isOpenIntent(call)
      ? mayHaveRun(`The job ${why} before its result was stored.`)
      : notRun('skipped', `the job ${why} first.`);
    await settleCall(sql, job, call, knownResult(call, result));
    if (isOpenIntent(call)) await update(sql, 'calls', call, { unsettled: true });
  }
  for (const sent of await listUnjudged(sql, job.id)) {
    await recordVerdict(sql, job, sent, stale('finished', `the job is finished (${status}).`));
  }

  if (job.isPass) await judgeKey(sql, job, { status, error });
  if (job.isObserved) await observe(sql, { ...job, status, error });
  const verdict = job.isAttempt ? await closeAttempt(sql, job, { status, error }) : undefined;
  const concluded = status === 'completed' ? await complete(sql, job) : { output: null, counters: null };
  const { output, counters } = { ...concluded, ...(verdict && { output: verdict }) };
  await update(sql, 'jobs', job, { status, output, counters, error, endedAt: new Date() });
  if (job.isPass) await endPass(sql, job);
  await countUsage(sql, job, { [status]: 1 });
  await appendLog(sql, job, { type: 'end', status, output, error });

  // A failed sub-job may yet be carried on, which is for its parent to decide.
  if (job.parentCallId && status !== 'failed')
    await update(sql, 'calls', await getCall(sql, job.parentCallId), { output: outputForParent(job) });
}

async function observe(sql: Sql, job: JobRow): Promise<void> {
  const watch = await lockWatch(sql, job);
  await recordOutcome(sql, job, await observeJob(sql, job), watch);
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
