// Prunes old jobs. A job and its sub-agents (a family) are deleted together, and only after all of their forks.
import { CASE_LIMITS } from '../../core/maintenance/cases/cases.js';
import { andEqual, newestFirst, textColumn, type Database, type Sql } from '../kernel/base/database.js';
import { transact } from '../kernel/base/transactions.js';

const FAMILIES_PER_BATCH = 20;

export interface Pruning {
  before: Date;
  /** By default, every installation is pruned. */
  taskQueue?: string;
  dryRun?: boolean;
}

interface Member {
  id: string;
  topId: string;
  userId: string;
  baseJob: string | null;
}

/** Yields how many jobs each batch deleted. It starts from the newest, so that it reaches a fork before its base job. */
export async function* pruneJobs(db: Database, pruning: Pruning): AsyncGenerator<number> {
  const { before, taskQueue, dryRun } = pruning;
  const deletedForks = new Set<string>();
  for (let cursor: string | undefined; ;) {
    const tops = await db<{ id: string; seq: string }[]>`
      select id, seq from longwatch.jobs where ended_at < ${before} and parent_call_id is null
        ${andEqual(db, { task_queue: taskQueue })} ${newestFirst(db, { cursor, limit: FAMILIES_PER_BATCH })}`;
    if (tops.length === 0) return;
    cursor = tops.at(-1)?.seq;
    const topIds = tops.map(({ id }) => id);
    const pruneBatch = async (sql: Sql) => {
      const members = await lockFamilies(sql, topIds, pruning);
      const ids = await chooseUnneeded(sql, members, before, deletedForks);
      if (!dryRun) await sql`delete from longwatch.jobs where id = any(${ids}::text[])`;
      return ids.length;
    };
    yield await transact(db, pruneBatch, 'isolation level read committed');
  }
}

/** Newest family first. The locks block retries and new forks. A family that is already locked is skipped. */
async function lockFamilies(sql: Sql, topIds: string[], { dryRun }: Pruning): Promise<Member[]> {
  const tops = await sql<Member[]>`
    select id, id as top_id, user_id, base_job from longwatch.jobs where id = any(${topIds}::text[])
    order by seq desc ${dryRun ? sql`` : sql`for update skip locked`}`;
  const below = await sql<Member[]>`
    select id, lineage[1] as top_id, user_id, base_job from longwatch.jobs
    where parent_call_id is not null and lineage && ${tops.map(({ id }) => id)}::text[]
    order by cardinality(lineage) ${dryRun ? sql`` : sql`for update`}`;
  return [...tops, ...below];
}

async function chooseUnneeded(sql: Sql, members: Member[], before: Date, deletedForks: Set<string>): Promise<string[]> {
  const ids = members.map(({ id }) => id);
  const users = [...new Set(members.map(({ userId }) => userId))];
  const needed = new Set([...(await listUnfinished(sql, ids, before)), ...(await listEvidence(sql, users))]);
  const forks = await sql<{ id: string; baseJob: string }[]>`
    select id, base_job from longwatch.jobs where base_job = any(${ids}::text[])`;

  const unneeded: string[] = [];
  for (const top of members.filter(({ id, topId }) => id === topId)) {
    const family = members.filter(({ topId }) => topId === top.id).map(({ id }) => id);
    if (family.some((id) => needed.has(id))) continue;
    if (forks.some(({ id, baseJob }) => family.includes(baseJob) && !deletedForks.has(id))) continue;
    if (top.baseJob) deletedForks.add(top.id);
    unneeded.push(...family);
  }
  return unneeded;
}

/** Those of the jobs that are live or recent, or that a retry, an event, a delivery, a case or a probation still needs. */
async function listUnfinished(sql: Sql, ids: string[], before: Date): Promise<string[]> {
  return textColumn(sql`
    select j.id from longwatch.jobs j join longwatch.jobs top on top.id = coalesce(j.lineage[1], j.id)
    where j.id = any(${ids}::text[]) and (
      j.ended_at is null or j.ended_at >= ${before}
      or top.status = 'failed' and exists (select from longwatch.calls where job_id = j.id and unsettled and output is null)
      or exists (select from longwatch.pass_states where agent = j.agent and user_id = j.user_id and resume_job = j.id)
      or exists (select from longwatch.event_states where job_id = j.id and status = 'set_aside')
      or exists (select from longwatch.notifications n join longwatch.deliveries d on d.notification_id = n.id
        where n.job_id = j.id and d.status = 'pending')
      or exists (select from longwatch.attempts a join longwatch.cases c on c.id = a.case_id
        where a.job_id = j.id and c.closed_at is null)
      or exists (select from longwatch.release_outcomes o join longwatch.release_heads h using (agent, release_id)
        join longwatch.activations a using (agent, epoch) where o.job_id = j.id and a.probation ->> 'status' = 'watching'))`);
}

/** The jobs that these users' open cases show as evidence. A report may also cite the records of other jobs. */
async function listEvidence(sql: Sql, userIds: string[]): Promise<string[]> {
  return textColumn(sql`
    with seen as (
      select s.job_id, r ->> 'ref' as ref
      from longwatch.cases c
        cross join lateral (select job_id, refs from longwatch.case_sightings where case_id = c.id
          order by seq desc limit ${CASE_LIMITS.evidence}) s
        left join lateral json_array_elements(s.refs) r on true
      where c.user_id = any(${userIds}::text[]) and c.closed_at is null)
    select job_id as id from seen
    union select j.id from seen join longwatch.jobs j on j.id = seen.ref
    union select c.job_id from seen join longwatch.calls c on c.id = seen.ref
    union select a.job_id from seen join longwatch.approvals a on a.id = seen.ref
    union select i.job_id from seen join longwatch.interventions i on i.ref = seen.ref`);
}
