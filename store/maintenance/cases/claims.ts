// How a maintenance job claims a case and releases it. Call the functions that write in a transaction.
import { addRecord } from './records.js';
import { byRank, changeCase, isClaimable, lockCases, thresholdOf, type CaseRow } from './rows.js';
import { textColumn, type Sql } from '../../kernel/base/database.js';
import type { JobRow } from '../../kernel/jobs/jobs.js';

const actor = '(maintenance)';

export async function usersWithReadyCases(sql: Sql, agents: string[], userIds: string[]): Promise<string[]> {
  return textColumn(sql`
    select distinct user_id from longwatch.cases
    where user_id = any(${userIds}::text[]) and agent = any(${agents}::text[]) and ${isClaimable(sql)}`);
}

/** A second call for the same job returns the same case, or undefined if the case has been abandoned. */
export async function claimCase(sql: Sql, job: JobRow, agents: string[]): Promise<CaseRow | undefined> {
  await lockCases(sql, job.userId);
  const [held] = await sql<CaseRow[]>`select * from longwatch.cases where held_by = ${job.id}`;
  if (held) return held.status === 'in_progress' ? held : undefined;
  const [top] = await sql<CaseRow[]>`
    select * from longwatch.cases where user_id = ${job.userId} and agent = any(${agents}::text[]) and ${isClaimable(sql)}
    order by ${byRank(sql)} limit 1`;
  if (!top) return undefined;
  await changeCase(sql, top, { status: 'in_progress', heldBy: job.id });
  await addRecord(sql, top, { type: 'claimed', actor, jobId: job.id });
  return top;
}

/** With `lock`, the case cannot be abandoned before the transaction ends. */
export async function findHeldCase(sql: Sql, jobId: string, { lock = false } = {}): Promise<CaseRow | undefined> {
  const [held] = await sql<CaseRow[]>`
    select * from longwatch.cases where held_by = ${jobId} and status = 'in_progress'`;
  if (!held || !lock) return held;
  await lockCases(sql, held.userId);
  return findHeldCase(sql, jobId);
}

type Next = 'resolved' | 'ready' | 'wait' | { missing: string[]; lacksChecks?: string };

/** Does nothing if the job holds no case. */
export async function releaseCase(sql: Sql, jobId: string, next: Next, why: string): Promise<void> {
  const row = await findHeldCase(sql, jobId, { lock: true });
  if (!row) return;
  await changeCase(sql, row, { heldBy: null, ...(await changesFor(sql, row, next)) });
  const type = next === 'resolved' ? next : typeof next === 'object' ? 'needs_evidence' : 'released';
  await addRecord(sql, row, { type, actor, jobId, reason: why });
}

async function changesFor(sql: Sql, row: CaseRow, next: Next): Promise<Partial<CaseRow>> {
  if (next === 'resolved') return { status: 'resolved', closedAt: new Date() };
  // Back to the status before the claim, unless a `quiet` decision has cleared the selection since.
  if (next === 'ready') return { status: row.selectedAt ? 'selected' : 'open' };
  const open = { status: 'open', selectedAt: null } as const;
  if (next !== 'wait')
    return { ...open, readiness: 'needs_evidence', missing: next.missing, lacksChecks: next.lacksChecks ?? null };
  return { ...open, readiness: 'gathering', readyFrom: row.occurrences + (await thresholdOf(sql, row.agent)) };
}

/** At a deploy, marks cases as ready if they were waiting for new checks and the checks' digest has changed. */
export async function readyCasesForNewChecks(sql: Sql, agent: string, digest: string): Promise<void> {
  await sql`
    update longwatch.cases set readiness = 'ready', missing = '[]', lacks_checks = null
    where agent = ${agent} and closed_at is null and lacks_checks <> ${digest}`;
}
