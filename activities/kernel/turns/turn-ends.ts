// Commits what a turn gave: a failure, a reply for the workflow to act on, or a reply with the reads that it started.
import { resultOf } from '../../../core/kernel/calls/results.js';
import type { TurnResult } from '../../../core/kernel/jobs/protocol.js';
import { smallerWindow } from '../../../core/kernel/turns/context-window.js';
import type { Sql } from '../../../store/kernel/base/database.js';
import { update } from '../../../store/kernel/base/update.js';
import { toCallRow, type CallRow } from '../../../store/kernel/calls/calls.js';
import { logProgress } from '../../../store/kernel/jobs/log.js';
import {
  insertAcceptedReply,
  insertReply,
  isReplyStored,
  type StoredReply,
} from '../../../store/kernel/turns/replies.js';
import { lockTurnStart, type TurnStart } from '../../../store/kernel/turns/turn-starts.js';
import { transactWithRetries } from '../base/liveness.js';
import type { Services } from '../base/services.js';
import type { Run } from '../calls/actions.js';
import type { ModelSpend } from '../models/types.js';
import type { Answer } from './ask-model.js';
import { recordFailure } from './model-retries.js';
import { beginNextTurn, type TakenTurn } from './next-turn.js';
import type { StartedRead, StartedReads } from './reads.js';
import { chargeModelCall } from './spend.js';
import { rememberTurn } from './transcript-cache.js';
import {
  findTurnResult,
  isCurrentAttempt,
  STOPPED,
  toReplyResult,
  type StartedTurn,
  type Turn,
} from './turn-starts.js';
import { OUT_OF_TIME } from './work-time.js';

/** A reply waits this long for its reads, to commit with their results. It was paid for, so it does not wait longer. */
const QUICK_READS_MS = 50;

export interface TurnEnd {
  result: TurnResult;
  /** The turn that the activity goes on to. */
  next?: StartedTurn;
  /** The reply is committed without the results of these reads. */
  slow?: TakenTurn & { reads: StartedRead[] };
}

type Replied = Extract<Answer, { reply: unknown }>;

/** Stores a failure, or a reply whose calls are left to the workflow. */
export function storeAnswer(
  services: Services,
  taken: TakenTurn,
  answer: Answer,
  signal: AbortSignal,
): Promise<TurnEnd> {
  const { turn, start } = taken;
  return commitTurn(services, taken, { spend: answer }, async (sql, { job, isReplied }) => {
    const settled = signal.aborted ? STOPPED : await findTurnResult(sql, job, turn, isReplied);
    // A provider's cooldown applies even if an interrupt has abandoned the call that received it.
    const mustCoolDown = 'failure' in answer && answer.failure.cooldownMs && isCurrentAttempt(job, turn);
    if (settled && !mustCoolDown) return { result: settled };

    if ('reply' in answer) {
      const made = toStored(turn, answer);
      await insertReply(sql, job, made);
      return { result: toReplyResult(made, job.turns + 1, answer.tools) };
    }
    const { failure, promptTokens } = answer;
    if (failure === OUT_OF_TIME) {
      await logProgress(sql, job, 'reply_cut_off', OUT_OF_TIME.what);
      return { result: STOPPED };
    }
    if (failure.code === 'model_context_full')
      await update(sql, 'jobs', job, { windowTokens: smallerWindow(promptTokens, failure.windowTokens) });
    return { result: await recordFailure(sql, job, start.agent, failure) };
  });
}

/** Stores a reply and its reads' results in one commit. If the reads are slow, it stores the reply alone. */
export async function storeReads(
  services: Services,
  taken: TakenTurn,
  answer: Replied,
  { reads, checked }: StartedReads,
): Promise<TurnEnd> {
  const { turn } = taken;
  const runs = await waitIfQuick(reads);
  const rows = reads.map(({ plan }, index) => afterRun(plan.call, runs?.[index]));
  const made = toStored(turn, answer);
  // A reply's calls overlap, so the job is charged only for the longest.
  const spend = { usage: answer.usage, workMs: answer.workMs + Math.max(...rows.map(({ workMs }) => workMs)) };
  const dropReads = () => reads.forEach(({ drop }) => drop());

  const ended = await commitTurn(services, taken, { spend, checked }, async (sql, now) => {
    const settled = await findTurnResult(sql, now.job, turn, now.isReplied);
    if (settled) return { result: settled };
    await insertAcceptedReply(sql, now.job, made, { reads: rows, notes: reads.flatMap(({ note }) => note ?? []) });
    if (!runs) return { result: toReplyResult(made, now.job.turns), slow: { ...taken, reads } };
    return {
      result: toReplyResult({ ...made, calls: [] }, now.job.turns),
      next: await beginNextTurn(services, sql, now, taken),
    };
  }).catch((error: unknown) => {
    dropReads();
    throw error;
  });
  const isStored = ended.result.kind === 'reply' && ended.result.head === made.id;
  if (!isStored) dropReads();
  else if (runs) rememberTurn(turn, { ...made, calls: [...made.calls, ...rows] });
  return ended;
}

/** Locks the job, charges the model call, and runs `store`. */
function commitTurn(
  services: Services,
  { turn, start }: TakenTurn,
  { spend, checked }: { spend: ModelSpend; checked?: TurnStart },
  store: (sql: Sql, now: TurnStart) => Promise<TurnEnd>,
): Promise<TurnEnd> {
  let sent: TurnEnd | undefined;
  let tries = 0;
  return transactWithRetries(services, async (sql) => {
    // A failed try has already changed `checked.job` in memory, so a retry must read the job again.
    const now = await lockTurnStart(sql, turn.jobId, tries++ === 0 ? checked : undefined);
    if (!now) return { result: STOPPED };
    // The last try's commit went through, and only its acknowledgement was lost. The job may have changed since.
    if (sent && (await isReplyStored(sql, turn.replyId))) return { ...sent, next: undefined };
    await chargeModelCall(sql, now.job, start.agent, spend);
    return (sent = await store(sql, now));
  });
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
