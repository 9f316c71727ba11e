import { spentLimit, type Spend } from '../../../core/kernel/jobs/budgets.js';
import type { CallRow } from '../calls/calls.js';
import type { Sql } from '../base/database.js';
import type { JobRow } from './jobs.js';
import { write } from '../base/transactions.js';
import { update } from '../base/update.js';

export type Charge = Omit<Spend, 'turns'> & { estimated: boolean };

/** Charges a job and its ancestors. */
export async function addSpend(sql: Sql, job: JobRow, spend: Partial<Charge>): Promise<void> {
  const { tokens = 0, costUsd = 0, workMs = 0, estimated = false } = spend;
  const statement = sql`
    update longwatch.jobs set
      tokens = tokens + ${tokens}, cost_usd = cost_usd + ${costUsd}, work_ms = work_ms + ${workMs}, estimated = estimated or ${estimated}
    where id = any(${[...job.lineage, job.id]}::text[])`;
  await write(sql, statement);
  for (const each of [...job.ancestors, job]) {
    each.tokens += tokens;
    each.costUsd += costUsd;
    each.workMs += workMs;
    each.estimated ||= estimated;
  }
}

/** Records that a turn has begun. It is charged to ancestors at once, or concurrent siblings could each take the last turn. */
export async function reserveTurn(sql: Sql, job: JobRow): Promise<void> {
  if (job.reservedTurn > job.turns) return;
  if (job.lineage.length > 0)
    await write(sql, sql`update longwatch.jobs set sub_turns = sub_turns + 1 where id = any(${job.lineage}::text[])`);
  for (const ancestor of job.ancestors) ancestor.subTurns++;
  await update(sql, 'jobs', job, { reservedTurn: job.turns + 1 });
}

/** Counts a turn that has no reply of its own in the transcript. */
export async function countTurn(sql: Sql, job: JobRow): Promise<void> {
  await reserveTurn(sql, job);
  await update(sql, 'jobs', job, { turns: job.turns + 1 });
}

/** The first spent budget limit, searching from the top job down, and whether it is this job's own. */
export function findSpentLimit(job: JobRow): { limit: string; isOwn: boolean } | undefined {
  for (const owner of [...job.ancestors, job]) {
    const reserved = owner !== job && job.reservedTurn > job.turns ? 1 : 0;
    const limit = spentLimit(owner.budget, { ...owner, turns: owner.turns + owner.subTurns - reserved });
    if (limit) return { limit, isOwn: owner === job };
  }
  return undefined;
}

/** Adds a run's time, and returns the call's total. A reply's calls overlap, so the job is charged only for the longest. */
export async function chargeCallTime(sql: Sql, job: JobRow, call: CallRow, elapsedMs: number): Promise<number> {
  const workMs = call.workMs + elapsedMs;
  const statement = sql`
    update longwatch.jobs set work_ms = work_ms + ${workMs} - longest
    from (select max(work_ms) as longest from longwatch.calls where entry_id = ${call.entryId}) calls
    where id = any(${[...job.lineage, job.id]}::text[]) and ${workMs} > longest`;
  await write(sql, statement);
  return workMs;
}
