import type { Probation } from '../../core/releases/contracts.js';
import type { MaintenanceInfo } from '../../core/maintenance/config.js';
import {
  beginProbation,
  describeFailure,
  evaluateProbation,
  parentJobsFor,
  sumTallies,
  type UserTally,
} from '../../core/maintenance/probation.js';
import { onlyRow, type Sql } from '../kernel/base/database.js';
import type { JobRow } from '../kernel/jobs/jobs.js';
import { notifyAdmins } from '../notifications/notifications.js';
import {
  activate,
  findActivation,
  findHead,
  findReplaced,
  saveProbation,
  type ActivationRow,
  type HeadRow,
} from '../releases/releases.js';
import { openRegressionCase } from './cases/sightings.js';

interface OnProbation {
  head: HeadRow;
  activation: ActivationRow;
}

/** Locks the release head if the job's release is active and on probation. Other jobs take no lock. */
export async function lockProbation(sql: Sql, job: JobRow): Promise<OnProbation | undefined> {
  const find = async (lock: boolean) => {
    const head = await findHead(sql, job.agent, { lock });
    const activation =
      head?.releaseId === job.releaseId && (await findActivation(sql, job.agent, { epoch: head.epoch }));
    return activation && activation.probation?.status === 'watching' ? { head, activation } : undefined;
  };
  return (await find(false)) && find(true);
}

type UserRow = UserTally & { userId: string; upTo: string };

/**
 * Counts the stored outcomes of a release's `first` or `last` jobs for each user, in the order in which the jobs
 * started. The user with the latest job comes first, so that row's `upTo` covers them all.
 */
function tallyByUser(sql: Sql, agent: string, releaseId: string, of: { first: number } | { last: number }) {
  return sql<UserRow[]>`
    select j.user_id, count(*)::int as jobs, count(*) filter (where has_failed)::int as failed,
      count(*) filter (where is_troubled)::int as troubled,
      count(*) filter (where is_only_objected)::int as objected, max(counted.seq) as up_to
    from (
      select * from longwatch.release_outcomes where agent = ${agent} and release_id = ${releaseId}
      order by seq ${'first' in of ? sql`limit ${of.first}` : sql`desc limit ${of.last}`}) counted
      join longwatch.jobs j on j.id = counted.job_id
    group by j.user_id order by up_to desc`;
}

/** The probation of a release that is about to replace `parentId`. */
export async function newProbation(
  sql: Sql,
  agent: string,
  parentId: string,
  terms: MaintenanceInfo['probation'],
): Promise<Probation> {
  return beginProbation(sumTallies(await tallyByUser(sql, agent, parentId, { last: parentJobsFor(terms) })), terms);
}

export interface JobOutcome {
  hasFailed: boolean;
  isTroubled: boolean;
  /** Its only trouble was a denial, an edit or a correction. */
  isOnlyObjected: boolean;
}

/** If a retry has moved the job to another release, its outcome stays with the first release and is not updated. */
async function insertOutcome(sql: Sql, job: JobRow, outcome: JobOutcome): Promise<void> {
  const { hasFailed, isTroubled, isOnlyObjected } = outcome;
  const { id, seq, agent, releaseId } = job;
  await sql`
    insert into longwatch.release_outcomes as o (job_id, seq, agent, release_id, has_failed, is_troubled, is_only_objected)
    values (${id}, ${seq}, ${agent}, ${releaseId}, ${hasFailed}, ${isTroubled}, ${isOnlyObjected})
    on conflict (job_id) do update
    set has_failed = o.has_failed or excluded.has_failed, is_troubled = o.is_troubled or excluded.is_troubled,
      is_only_objected = excluded.is_only_objected
    where o.release_id = excluded.release_id`;
}

/** Probation waits for earlier jobs, because one that waits for a person ends late and is the likeliest to be denied. */
async function hasEarlierLive(sql: Sql, { id, agent, releaseId, taskQueue }: JobRow, upTo: string): Promise<boolean> {
  const live = await sql`
    select from longwatch.jobs where task_queue = ${taskQueue} and ended_at is null and seq < ${upTo}
      and agent = ${agent} and release_id = ${releaseId} and is_observed and id <> ${id} limit 1`;
  return live.length > 0;
}

/** How many of the release's first `limit` jobs are still live, and have no outcome yet. */
async function countUnfinished(sql: Sql, { id, agent, releaseId, taskQueue }: JobRow, limit: number): Promise<number> {
  const { count } = await onlyRow(sql<{ count: number }[]>`
    select count(*) filter (where is_live)::int from (
      select seq, false as is_live from longwatch.release_outcomes where agent = ${agent} and release_id = ${releaseId}
      union all
      select seq, true from longwatch.jobs j where task_queue = ${taskQueue} and ended_at is null and id <> ${id}
        and agent = ${agent} and release_id = ${releaseId} and is_observed
        and not exists (select from longwatch.release_outcomes where job_id = j.id)
      order by seq limit ${limit}) first`);
  return count;
}

async function reviewProbation(
  sql: Sql,
  job: JobRow,
  terms: Probation,
  releaseId: string,
  parentId: string | undefined,
): Promise<Probation> {
  const unfinished = terms.isSequential ? await countUnfinished(sql, job, terms.allowed.jobs) : 0;
  const seen = await tallyByUser(sql, job.agent, releaseId, { first: terms.allowed.jobs - unfinished });
  const [latest] = seen;
  const before =
    parentId && seen.length === 1 ? await tallyByUser(sql, job.agent, parentId, { last: terms.parent.jobs }) : [];
  const areOthersExpected = before.some(({ userId }) => userId !== latest?.userId);
  const evaluated = evaluateProbation(terms, sumTallies(seen), { seen, areOthersExpected }, unfinished);
  const isEarly = evaluated.status === 'passed' && latest && (await hasEarlierLive(sql, job, latest.upTo));
  return isEarly ? { ...evaluated, status: 'watching' } : evaluated;
}

/** Records a closed job's outcome for its release, and rolls the release back if it has done worse than its parent. */
export async function recordOutcome(sql: Sql, job: JobRow, outcome: JobOutcome, watched?: OnProbation): Promise<void> {
  if (!job.releaseId) return;
  // A job that was cancelled, hit an outage or called no model says nothing about the release's quality.
  if (outcome.isTroubled || (job.status === 'completed' && !job.skipsModel)) await insertOutcome(sql, job, outcome);
  if (!watched?.activation.probation) return;

  const { head, activation } = watched;
  const parent = await findReplaced(sql, job.agent, job.releaseId);
  const probation = await reviewProbation(sql, job, watched.activation.probation, job.releaseId, parent);
  await saveProbation(sql, activation, probation);
  if (probation.status !== 'failed' || !parent) return;

  const { agent, userId, releaseId: release, taskQueue } = job;
  const note = `${release} did worse than the release before it. ${describeFailure(probation)}`;
  await activate(sql, head, { releaseId: parent, cause: 'probation', note });
  const body = `${note} ${parent} was activated again. To see what was undone:\nnpx longwatch releases diff ${agent} ${release}`;
  await notifyAdmins(sql, { taskQueue, agent }, { title: `A release of ${agent} was rolled back`, body });
  // A case belongs to one user, so only that user's jobs are its evidence.
  const troubled = await sql<{ id: string }[]>`
    select j.id from longwatch.release_outcomes o join longwatch.jobs j on j.id = o.job_id
    where o.agent = ${agent} and o.release_id = ${release} and o.is_troubled and j.user_id = ${userId} order by o.seq`;
  if (troubled.length === 0) return;
  const cause = `The self-made release ${release} passed its checks, did worse than its parent, and was rolled back. ${describeFailure(probation)}`;
  await openRegressionCase(sql, { agent, userId, release, cause, jobIds: troubled.map(({ id }) => id) });
}
