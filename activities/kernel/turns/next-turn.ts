// Decides, as a turn of reads commits, whether the same activity takes the next turn.
import { activityInfo, cancellationSignal } from '@temporalio/activity';
import type { Sql } from '../../../store/kernel/base/database.js';
import { update } from '../../../store/kernel/base/update.js';
import { findSpentLimit, reserveTurn } from '../../../store/kernel/jobs/budgets.js';
import type { TurnStart } from '../../../store/kernel/turns/turn-starts.js';
import { commitWithRetries } from '../base/liveness.js';
import { isOutage } from '../base/retries.js';
import type { Services } from '../base/services.js';
import { startIfClear, type StartedTurn, type TakenTurn } from './turn-starts.js';

/** An activity this old starts no further turn. It times out after two days, and one turn may take most of that. */
const GO_ON_FOR_MS = 3_600_000;

export function isLastOfActivity({ turn, start }: TakenTurn): boolean {
  const ageMs = Date.now() - activityInfo().currentAttemptScheduledTimestampMs;
  return turn.nth >= (start.agent.definition.turnsPerActivity ?? 1) || ageMs > GO_ON_FOR_MS;
}

/** Whether the activity should try to begin another turn. `now` is the job once the turn's calls have their results. */
export function mayGoOn(services: Services, { job, hasPendingCommand }: TurnStart, taken: TakenTurn): boolean {
  if (isLastOfActivity(taken) || hasPendingCommand || job.messages > job.delivered || findSpentLimit(job)) return false;
  // A full worker gives its slot back after each turn, so that other jobs get theirs.
  if (services.draining.aborted || !services.limiter.hasRoom) return false;
  // A retry of this activity changes `turnedAway`, to stop a try that timed out and is still running: see `catchUp`.
  return !cancellationSignal().aborted && job.turnedAway === taken.start.job.turnedAway;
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
  const next = mayGoOn(services, now, taken) ? await startIfClear(services, sql, now, following(taken)) : undefined;
  if (next) await reserveTurn(sql, now.job);
  return next;
}

/** As `beginNextTurn`, just after an optimistic commit that `mayGoOn` allowed to reserve the turn. */
export async function beginReservedTurn(
  services: Services,
  now: TurnStart,
  taken: TakenTurn,
): Promise<StartedTurn | undefined> {
  const next = await startIfClear(services, services.db, now, following(taken)).catch((error: unknown) => {
    if (!isOutage(error)) throw error;
    return undefined;
  });
  if (next) return { ...next, known: now };
  await commitWithRetries(services, now.job.id, async (sql, job) => {
    // A retry of this activity must not take the reservation for a model call that was lost.
    if (job.head === taken.turn.replyId) await update(sql, 'jobs', job, { reservedTurn: job.turns });
  });
  return undefined;
}

function following({ turn }: TakenTurn) {
  return { ...turn, parentId: turn.replyId };
}
