// Decides, in the commit that ends a turn of reads, whether the same activity takes the next turn.
import { cancellationSignal } from '@temporalio/activity';
import type { Sql } from '../../../store/kernel/base/database.js';
import { reserveTurn } from '../../../store/kernel/jobs/budgets.js';
import type { JobRow } from '../../../store/kernel/jobs/jobs.js';
import type { TurnStart } from '../../../store/kernel/turns/turn-starts.js';
import { agentOf } from '../agents/lookup.js';
import type { Services } from '../base/services.js';
import { startIfClear, type StartedTurn, type Turn } from './turn-starts.js';

/** The checks that need no query. A full worker gives its slot back after each turn, so that other jobs get theirs. */
export function mayGoOn(services: Services, turn: Turn, job: JobRow): boolean {
  const { turnsPerActivity = 1 } = agentOf(services, job)?.definition ?? {};
  const isWorkerFree = !services.draining.aborted && services.limiter.hasRoom;
  const hasUnread = job.messages > job.delivered;
  return turn.nth < turnsPerActivity && isWorkerFree && !hasUnread && !cancellationSignal().aborted;
}

/**
 * Call it under the job's lock, after the turn's own writes. It makes every check that a new activity would. If one fails, it
 * returns undefined, and that activity acts on it.
 */
export async function beginNextTurn(
  services: Services,
  sql: Sql,
  now: TurnStart,
  turn: Turn,
): Promise<StartedTurn | undefined> {
  const next = await startIfClear(services, sql, now, { ...turn, parentId: turn.replyId });
  if (next) await reserveTurn(sql, next.job);
  return next;
}
