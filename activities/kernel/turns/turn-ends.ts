// Commits what a turn gave: a failure, a reply for the workflow to act on, or a reply with the reads that it started.
import type { ReadyAgent } from '../../../core/kernel/agents/config.js';
import { resultOf } from '../../../core/kernel/calls/results.js';
import type { TurnResult } from '../../../core/kernel/jobs/protocol.js';
import { smallerWindow } from '../../../core/kernel/turns/context-window.js';
import type { Sql } from '../../../store/kernel/base/database.js';
import { update } from '../../../store/kernel/base/update.js';
import { listOpenCalls, toCallRow, type CallRow } from '../../../store/kernel/calls/calls.js';
import type { JobRow } from '../../../store/kernel/jobs/jobs.js';
import { logProgress } from '../../../store/kernel/jobs/log.js';
import { insertAcceptedReply, insertReply, type StoredReply } from '../../../store/kernel/turns/replies.js';
import { lockTurnStart, readTurnStart } from '../../../store/kernel/turns/turn-starts.js';
import { transactWithRetries } from '../base/liveness.js';
import type { Services } from '../base/services.js';
import { recordRun, type Run } from '../calls/actions.js';
import type { Answer } from './ask-model.js';
import { recordFailure } from './model-retries.js';
import { beginNextTurn, mayGoOn } from './next-turn.js';
import type { StartedRead } from './reads.js';
import { chargeModelCall } from './spend.js';
import {
  findTurnResult,
  isCurrentAttempt,
  STOPPED,
  toReplyResult,
  type StartedTurn,
  type Turn,
} from './turn-starts.js';
import { rememberTurn } from './transcript-cache.js';
import { OUT_OF_TIME } from './work-time.js';

/** A reply waits this long for its reads, to commit with their results. It was paid for, so it does not wait longer. */
const QUICK_READS_MS = 50;

export interface TurnEnd {
  result: TurnResult;
  /** The turn that the activity goes on to. */
  next?: StartedTurn;
}

/** The reply is committed, and its reads are still running. */
export interface Reading {
  reading: Promise<TurnEnd>;
}

type Replied = Extract<Answer, { reply: unknown }>;

/** Stores a failure, or a reply with its validated calls, and the cost of either. */
export async function storeAnswer(
  services: Services,
  turn: Turn,
  agent: ReadyAgent,
  answer: Answer,
  signal: AbortSignal,
): Promise<TurnResult> {
  return transactWithRetries(services, async (sql) => {
    const { job, isReplied } = (await lockTurnStart(sql, turn.jobId)) ?? {};
    if (!job) return STOPPED;
    const settled = signal.aborted ? STOPPED : await findTurnResult(sql, job, turn, isReplied);
    // The commit went through, and only its acknowledgement was lost.
    if (settled?.kind === 'reply' && settled.head === turn.replyId) return settled;
    await chargeModelCall(sql, job, agent, answer);
    // A provider's cooldown applies even if an interrupt has abandoned the call that received it.
    const mustCoolDown = 'failure' in answer && answer.failure.cooldownMs && isCurrentAttempt(job, turn);
    if (settled && !mustCoolDown) return settled;

    if ('reply' in answer) {
      const stored = toStored(turn, answer);
      await insertReply(sql, job, stored);
      return toReplyResult(stored, job.turns + 1, answer.tools);
    }
    const { failure, promptTokens } = answer;
    if (failure === OUT_OF_TIME) {
      await logProgress(sql, job, 'reply_cut_off', OUT_OF_TIME.what);
      return STOPPED;
    }
    if (failure.code === 'model_context_full')
      await update(sql, 'jobs', job, { windowTokens: smallerWindow(promptTokens, failure.windowTokens) });
    return recordFailure(sql, job, agent, failure);
  });
}

/** Stores a reply and its reads' results in one commit. If the reads are slow, the reply commits first. */
export async function storeReads(
  services: Services,
  turn: Turn,
  agent: ReadyAgent,
  answer: Replied,
  reads: StartedRead[],
): Promise<TurnEnd | Reading> {
  const runs = await waitIfQuick(reads);
  const started = new Map(reads.map(({ plan }, index) => [plan.call.id, afterRun(plan.call, runs?.[index])]));
  const made = toStored(turn, answer);
  const stored = { ...made, calls: made.calls.map((call) => started.get(call.id) ?? call) };
  // A reply's calls overlap, so the job is charged only for the longest.
  const workMs = answer.workMs + Math.max(...stored.calls.map((call) => call.workMs));

  const ended = await transactWithRetries(services, async (sql): Promise<TurnEnd> => {
    const now = await lockTurnStart(sql, turn.jobId);
    if (!now) return { result: STOPPED };
    const { job, isReplied } = now;
    // The commit went through, and only its acknowledgement was lost.
    if (job.head === stored.id) return { result: toReplyResult(stored, job.turns) };
    const settled = await findTurnResult(sql, job, turn, isReplied);
    await chargeModelCall(sql, job, agent, { usage: answer.usage, workMs });
    if (settled) return { result: settled };
    await insertAcceptedReply(
      sql,
      job,
      stored,
      reads.flatMap(({ note }) => note ?? []),
    );
    const next = runs && mayGoOn(services, turn, job) ? await beginNextTurn(services, sql, now, turn) : undefined;
    return { result: toReplyResult(stored, job.turns), next };
  });
  const { result } = ended;
  if (result.kind !== 'reply' || result.head !== stored.id) return ended;
  if (runs) {
    rememberTurn(turn, stored);
    return ended;
  }

  const reading = recordSlowReads(services, turn, reads, result);
  // A turn that is being aborted does not wait for this.
  reading.catch(() => {});
  return { reading };
}

function toStored({ jobId, replyId }: Turn, { reply, calls }: Replied): StoredReply<CallRow> {
  return { id: replyId, reply, calls: calls.map((call) => toCallRow(call, jobId, replyId)) };
}

/** The reads' runs, if each has given an output within `QUICK_READS_MS`. */
async function waitIfQuick(reads: StartedRead[]): Promise<Run[] | undefined> {
  let timer: NodeJS.Timeout | undefined;
  const tooSlow = new Promise<undefined>((resolve) => (timer = setTimeout(() => resolve(undefined), QUICK_READS_MS)));
  const runs = await Promise.race([Promise.all(reads.map(({ run }) => run)), tooSlow]).finally(() =>
    clearTimeout(timer),
  );
  return runs?.every(({ output }) => output) ? runs : undefined;
}

/** The row of a call that has started, and has ended if `run` has an output. */
function afterRun(call: CallRow, run: Run | undefined): CallRow {
  if (!run?.output) return { ...call, runs: 1 };
  const { output, elapsedMs: workMs } = run;
  return { ...call, runs: 1, endedRuns: 1, workMs, output, result: resultOf(call, output), settledAt: new Date() };
}

/** Commits each result as it comes. A read that gave none, as after a timeout, is left for the workflow to run again. */
async function recordSlowReads(
  services: Services,
  turn: Turn,
  reads: StartedRead[],
  result: Extract<TurnResult, { kind: 'reply' }>,
): Promise<TurnEnd> {
  const goOnIfLast = async (sql: Sql, job: JobRow) => {
    if (!mayGoOn(services, turn, job)) return undefined;
    const [open, now] = await Promise.all([listOpenCalls(sql, job), readTurnStart(sql, job.id)]);
    return now && open.length === 0 ? beginNextTurn(services, sql, now, turn) : undefined;
  };
  const ended = new Set<string>();
  const nexts = await Promise.all(
    reads.map(async ({ plan, run }) => {
      const ran = await run;
      if (ran.output) ended.add(plan.call.id);
      return recordRun(services, plan, ran, goOnIfLast);
    }),
  );
  return { result: { ...result, calls: result.calls.filter(({ id }) => !ended.has(id)) }, next: nexts.find(Boolean) };
}
