import type { Case, CaseQuery } from '../../../core/maintenance/cases/contracts.js';
import { LIST_FRONTIER, type CaseKind } from '../../../core/maintenance/cases/cases.js';
import { LongwatchError } from '../../../core/kernel/base/errors.js';
import { foreignId } from '../../../core/kernel/base/ids.js';
import { maintenanceInfo } from '../../../core/maintenance/config.js';
import { shorten } from '../../../core/kernel/base/text.js';
import { findAgent } from '../../kernel/agents/agents.js';
import { andEqual, json, newestFirst, type Paging, type Sql } from '../../kernel/base/database.js';

export interface CaseRow extends Pick<Case, 'id' | 'agent' | 'cause' | 'status' | 'readiness' | 'missing' | 'heldBy'> {
  seq: string;
  userId: string;
  kind: CaseKind;
  /** What duplicates share. For a regression, it is the release's id. */
  key: string;
  provenance: Case['provenance']['source'];
  reportedIn: string | null;
  occurrences: number;
  jobs: number;
  score: number;
  readyFrom: number;
  lacksChecks: string | null;
  selectedAt: Date | null;
  deferredUntil: Date | null;
  createdAt: Date;
  lastSeenAt: Date;
  closedAt: Date | null;
}

/**
 * Take this lock after a job's, and before those of an agent, a release head and a pass state. It covers all of a
 * user's cases, so they need no lock order among themselves, and a new case cannot be opened twice.
 */
export async function lockCases(sql: Sql, userId: string): Promise<void> {
  await sql`select pg_advisory_xact_lock(hashtext('longwatch.cases'), hashtext(${userId}))`;
}

/** Writes the changes, both in the table and in `row`, which must have been read under `lockCases`. */
export async function changeCase(sql: Sql, row: CaseRow, changes: Partial<CaseRow>): Promise<void> {
  Object.assign(row, changes);
  // A deploy changes these three columns without that lock, so they are written only if `changes` names one.
  const readiness =
    changes.readiness || changes.missing || changes.lacksChecks !== undefined
      ? sql`, readiness = ${row.readiness}, missing = ${json(sql, row.missing)}, lacks_checks = ${row.lacksChecks}`
      : sql``;
  await sql`
    update longwatch.cases set status = ${row.status}, occurrences = ${row.occurrences}, jobs = ${row.jobs},
      score = ${row.score}, ready_from = ${row.readyFrom}, selected_at = ${row.selectedAt}, held_by = ${row.heldBy},
      deferred_until = ${row.deferredUntil}, last_seen_at = ${row.lastSeenAt}, closed_at = ${row.closedAt} ${readiness}
    where id = ${row.id}`;
}

/** Uses the default threshold if the agent has since left the config or turned `maintenance` off. */
export async function thresholdOf(sql: Sql, agent: string): Promise<number> {
  return ((await findAgent(sql, agent))?.info.maintenance ?? maintenanceInfo(true))?.threshold ?? 1;
}

/** Another user's case is reported as unknown. With `owner.agent`, so is another agent's. */
export async function requireCase(sql: Sql, owner: { userId: string; agent?: string }, id: string): Promise<CaseRow> {
  const [row] = foreignId.safeParse(id).success
    ? await sql<CaseRow[]>`select * from longwatch.cases where id = ${id} and user_id = ${owner.userId}`
    : [];
  if (row && row.agent === (owner.agent ?? row.agent)) return row;
  const remedy = owner.agent ? `${LIST_FRONTIER} lists yours.` : '`longwatch cases` lists yours.';
  throw new LongwatchError('unknown_case', `you have no case ${shorten(String(id), 100)}. ${remedy}`);
}

export async function listCases(sql: Sql, userId: string, query: CaseQuery & Paging): Promise<CaseRow[]> {
  const { agent, kind, status, readiness, ...page } = query;
  return sql<CaseRow[]>`
    select * from longwatch.cases where user_id = ${userId}
      ${andEqual(sql, { agent, kind, status, readiness })} ${newestFirst(sql, page)}`;
}

/** The SQL condition for a case that a maintainer may claim. */
export function isClaimable(sql: Sql) {
  return sql`(readiness = 'ready' and status in ('open', 'selected'))`;
}

/** The SQL order of the frontier. The most recently selected case comes first. */
export function byRank(sql: Sql) {
  return sql`
    case when status = 'selected' then selected_at end desc nulls last, ${isClaimable(sql)} desc,
    status = 'deferred', score desc, last_seen_at desc, seq`;
}

/** A user's live cases, in the order in which a maintainer would claim them. */
export async function listFrontier(
  sql: Sql,
  userId: string,
  { agent, limit }: { agent?: string; limit: number },
): Promise<{ rows: CaseRow[]; total: number }> {
  const rows = await sql<(CaseRow & { total: number })[]>`
    select *, count(*) over ()::int as total from longwatch.cases
    where user_id = ${userId} and closed_at is null ${andEqual(sql, { agent })}
    order by ${byRank(sql)} limit ${limit}`;
  return { rows, total: rows[0]?.total ?? 0 };
}
