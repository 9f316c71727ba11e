// Decides, in the commit that ends a turn of reads, whether the same activity takes the next turn.
import { activityInfo, cancellationSignal } from '@temporalio/activity';
import type { Sql } from '../../../store/kernel/base/database.js';
import { reserveTurn } from '../../../store/kernel/jobs/budgets.js';
import type { TurnStart } from '../../../store/kernel/turns/turn-starts.js';
import type { Services } from '../base/services.js';
import { startIfClear, type StartedTurn, type Turn } from './turn-starts.js';

/** An activity this old starts no further turn. It times out after two days, and one turn may take most of that. */
const GO_ON_FOR_MS = 3_600_000;

/** A turn that has begun. */
export interface TakenTurn {
  turn: Turn;
  start: StartedTurn;
}

export function isLastOfActivity({ turn, start }: TakenTurn): boolean {
  const ageMs = Date.now() - activityInfo().currentAttemptScheduledTimestampMs;
  return turn.nth >= (start.agent.definition.turnsPerActivity ?? 1) || ageMs > GO_ON_FOR_MS;
}

/**
 * Call it under the job's lock, once the turn's calls have their results. It makes every check that a new activity would.
 * If one fails, it returns undefined, and the workflow decides what comes next.
 */
export async function beginNextTurn(
  services: Services,
  sql: Sql,
  now: TurnStart,
  taken: TakenTurn,
): Promise<StartedTurn | undefined> {
  const { job } = now;
  if (isLastOfActivity(taken) || now.hasPendingCommand || job.messages > job.delivered) return undefined;
  // A full worker gives its slot back after each turn, so that other jobs get theirs.
  if (services.draining.aborted || !services.limiter.hasRoom) return undefined;
  // A retry of this activity changes `turnedAway`, to stop a try that timed out and is still running: see `catchUp`.
  const isReplaced = cancellationSignal().aborted || job.turnedAway !== taken.start.job.turnedAway;
  if (isReplaced) return undefined;

  const next = await startIfClear(services, sql, now, { ...taken.turn, parentId: taken.turn.replyId });
  if (next) await reserveTurn(sql, job);
  return next;
}
