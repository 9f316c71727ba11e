// Commits a reply with one statement, in one round trip, where a transaction that locks and reads the job takes three.
import { firstRow, settingsOf, type Database } from '../base/database.js';
import type { Charge } from '../jobs/budgets.js';
import type { JobRow } from '../jobs/jobs.js';
import { logInsert } from '../jobs/log.js';
import { agentSpendUpsert, usageUpsert } from '../jobs/usage.js';
import { acceptanceOf, replyInserts, type NewReply } from './replies.js';
import { isAsKnown, VERSION, type TurnStart } from './turn-starts.js';

/** Each number of calls makes another prepared statement on each connection. */
const MAX_CALLS = 10;

/** The statement's connection is shared, so other queries may be waiting behind it. `transact` can wait longer for a lock. */
const LIMIT_LOCK_WAITS = "set_config('lock_timeout', '500ms', true) is not null";

export interface ChargedReply {
  made: NewReply;
  charge: Charge;
}

/** The job's row as it will be once the reply is stored. */
export function jobAfter(job: JobRow, { made, charge }: ChargedReply): JobRow {
  return {
    ...job,
    ...(made.reads && acceptanceOf(job, made).changes),
    tokens: job.tokens + charge.tokens,
    costUsd: job.costUsd + charge.costUsd,
    workMs: job.workMs + charge.workMs,
    estimated: job.estimated || charge.estimated,
  };
}

/**
 * Stores what `addSpend`, `addDailySpend` and `insertReply` would, if `known` still holds and nobody has the job's lock.
 * `after` comes from `jobAfter`, and may also reserve the next turn. Returns the new state, or undefined if it stored nothing.
 * It declines a reply with over `MAX_CALLS` calls, and a sub-agent's, whose ancestors must be locked and charged too.
 */
export async function insertReplyIfUnchanged(
  sql: Database,
  known: TurnStart,
  { made, charge }: ChargedReply,
  after: JobRow,
): Promise<TurnStart | undefined> {
  const { job } = known;
  if (job.lineage.length > 0 || made.calls.length > MAX_CALLS) return undefined;
  const entries = made.reads ? acceptanceOf(job, made).entries : [];
  const spent = { tokens: charge.tokens, costUsd: charge.costUsd };
  const ifUnchanged = sql`where exists (select from job)`;
  const inserts = [...replyInserts(sql, job, made, ifUnchanged), logInsert(sql, job.id, entries)];

  const limitLockWaits = sql.unsafe(settingsOf(sql).route === 'pglite' ? 'true' : LIMIT_LOCK_WAITS);
  const stored = await firstRow(
    sql<{ logSeq: number; version: string }[]>`
      with job as (
        update longwatch.jobs j set
          tokens = ${after.tokens}, cost_usd = ${after.costUsd}, work_ms = ${after.workMs}, estimated = ${after.estimated},
          head = ${after.head}, turns = ${after.turns}, setback = case when ${after.setback !== null} then setback end,
          seen_orientation = ${after.seenOrientation}::text[], reserved_turn = ${after.reservedTurn},
          log_seq = log_seq + ${entries.length}
        where id = (
          select id from longwatch.jobs j where ${isAsKnown(sql, known)} and ${limitLockWaits} for no key update skip locked)
        returning id, log_seq, ${sql.unsafe(VERSION)} as version
      ),
      user_spend as (${usageUpsert(sql, job, spent, ifUnchanged)} returning 1),
      agent_spend as (${agentSpendUpsert(sql, job, spent, sql`where exists (select from user_spend)`)})
      ${inserts.map((insert, index) => sql`, ${sql(`insert_${index}`)} as (${insert})`)}
      select log_seq, version from job`,
  );
  return (
    stored && { ...known, job: { ...after, logSeq: stored.logSeq }, isReplied: !made.reads, version: stored.version }
  );
}
