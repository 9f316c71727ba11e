// Commits a model's reply and its cost exactly once: optimistically if the job is unchanged, and otherwise under its lock.
import type { TurnResult } from '../../../core/kernel/jobs/protocol.js';
import type { Sql } from '../../../store/kernel/base/database.js';
import { insertReplyIfUnchanged, jobAfter } from '../../../store/kernel/turns/optimistic-commit.js';
import { insertReply, isReplyStored, type NewReply } from '../../../store/kernel/turns/replies.js';
import { lockTurnStart, type TurnStart } from '../../../store/kernel/turns/turn-starts.js';
import { transactWithRetries } from '../base/liveness.js';
import { isOutage } from '../base/retries.js';
import type { Services } from '../base/services.js';
import type { ModelSpend } from '../models/types.js';
import { beginNextTurn, beginReservedTurn, mayGoOn } from './next-turn.js';
import type { StartedRead } from './reads.js';
import { chargeFor, chargeModelCall } from './spend.js';
import { findTurnResult, isAbandoned, STOPPED, type StartedTurn, type TakenTurn, type Turn } from './turn-starts.js';

export interface TurnEnd {
  result: TurnResult;
  /** The turn that the activity goes on to. */
  next?: StartedTurn;
  /** The reply is committed without the results of these reads. */
  slow?: TakenTurn & { reads: StartedRead[] };
}

interface ReplyCommit {
  made: NewReply;
  spend: ModelSpend;
  /** The job as it was last read. */
  known: TurnStart | undefined;
  /** How the turn ends if the reply is stored. */
  end: TurnEnd;
  /** If it has aborted, the reply is charged and not stored. */
  signal?: AbortSignal;
}

export async function commitReply(services: Services, taken: TakenTurn, commit: ReplyCommit): Promise<TurnEnd> {
  const { turn, start } = taken;
  const { made, spend, end, signal } = commit;
  const ended = await commitOptimistically(services, taken, commit);
  if (ended) return ended;

  return withLockedTurn(services, turn, async (sql, now) => {
    // An earlier try's commit went through, and only its acknowledgement was lost. The job may have changed since.
    if ((now.isReplied || isAbandoned(now.job, turn)) && (await isReplyStored(sql, made.id))) return end;
    await chargeModelCall(sql, now.job, start.agent, spend);
    const settled = signal?.aborted ? STOPPED : await findTurnResult(sql, now.job, turn, now.isReplied);
    if (settled) return { result: settled };
    await insertReply(sql, now.job, made);
    return { ...end, next: hasAllResults(commit) ? await beginNextTurn(services, sql, now, taken) : undefined };
  });
}

/** Returns undefined if the reply was not stored, or if an error leaves that unknown. */
async function commitOptimistically(
  services: Services,
  taken: TakenTurn,
  commit: ReplyCommit,
): Promise<TurnEnd | undefined> {
  const { made, spend, known, end, signal } = commit;
  if (!known || signal?.aborted || (await findTurnResult(services.db, known.job, taken.turn, known.isReplied)))
    return undefined;
  const reply = { made, charge: chargeFor(taken.start.agent, spend) };
  const job = jobAfter(known.job, reply);
  const goesOn = hasAllResults(commit) && mayGoOn(services, { ...known, job }, taken);
  if (goesOn) job.reservedTurn = job.turns + 1;

  const now = await insertReplyIfUnchanged(services.db, known, reply, job).catch((err: unknown) => {
    if (!isOutage(err)) services.log.warn({ err, job: job.id }, 'an optimistic commit failed');
    return undefined;
  });
  return now && { ...end, next: goesOn ? await beginReservedTurn(services, now, taken) : undefined };
}

function hasAllResults({ made, end }: ReplyCommit): boolean {
  return made.reads !== undefined && !end.slow;
}

/** Runs `work` in a transaction that locks the job. It retries through outages, because the model call was paid for. */
export function withLockedTurn(
  services: Services,
  turn: Turn,
  work: (sql: Sql, now: TurnStart) => Promise<TurnEnd>,
): Promise<TurnEnd> {
  return transactWithRetries(services, async (sql) => {
    const now = await lockTurnStart(sql, turn.jobId);
    return now ? work(sql, now) : { result: STOPPED };
  });
}
