import type { Tally } from '../core/releases/contracts.js';
import { describeFailure, judgeProbation } from '../core/releases/probation.js';
import { openRegressionCase } from './cases.js';
import { only, type Sql } from './database.js';
import type { JobRow } from './jobs.js';
import { notifyAdmins } from './notifications.js';
import { activate, findActivation, findHead, saveProbation, type ActivationRow, type HeadRow } from './releases.js';

export interface Watch {
  head: HeadRow;
  activation: ActivationRow;
}

/** The head, locked, if this job's release is the active one and on probation. Other jobs take no lock. */
export async function lockWatch(sql: Sql, job: JobRow): Promise<Watch | undefined> {
  const find = async (lock: boolean) => {
    const head = await findHead(sql, job.agent, { lock });
    const activation =
      head?.releaseId === job.releaseId && (await findActivation(sql, job.agent, { epoch: head.epoch }));
    return activation && activation.probation?.status === 'watching' ? { head, activation } : undefined;
  };
  return (await find(false)) && find(true);
}

export async function tallyOf(sql: Sql, agent: string, releaseId: string, last: number | null): Promise<Tally> {
  return only(
    await sql<Tally[]>`
      select count(*)::int as jobs, count(*) filter (where has_failed)::int as failed,
        count(*) filter (where is_troubled)::int as troubled
      from (
        select * from longwatch.release_outcomes where agent = ${agent} and release_id = ${releaseId}
        order by seq desc limit ${last}) recent`,
  );
}

/** Counts a closed job for or against its release, and rolls that back if it has now done worse than its parent. */
export async function recordOutcome(
  sql: Sql,
  job: JobRow,
  { hasFailed, isTroubled }: { hasFailed: boolean; isTroubled: boolean },
  watch: Watch | undefined,
): Promise<void> {
  // A job that was cancelled, met an outage or called no model says nothing for the release's words.
  if (!job.releaseId || !(isTroubled || (job.status === 'completed' && !job.skipsModel))) return;
  await sql`
    insert into longwatch.release_outcomes as o (job_id, agent, release_id, has_failed, is_troubled)
    values (${job.id}, ${job.agent}, ${job.releaseId}, ${hasFailed}, ${isTroubled})
    on conflict (job_id, release_id) do update
    set has_failed = o.has_failed or excluded.has_failed, is_troubled = o.is_troubled or excluded.is_troubled`;
  if (!watch?.activation.probation) return;

  const { head, activation } = watch;
  const probation = judgeProbation(watch.activation.probation, await tallyOf(sql, job.agent, job.releaseId, null));
  await saveProbation(sql, activation, probation);
  if (probation.status !== 'failed' || !activation.previousId) return;

  const { agent, userId, releaseId: release, taskQueue } = job;
  const note = `${release} did worse than its parent. ${describeFailure(probation)}`;
  await activate(sql, head, { releaseId: activation.previousId, cause: 'probation', note });
  const body = `${note} ${activation.previousId} is active again. To see what was undone:\nnpx longwatch releases diff ${agent} ${release}`;
  await notifyAdmins(sql, { taskQueue, agent }, { title: `A release of ${agent} was rolled back`, body });
  // The case is one user's, and so is all its evidence.
  const troubled = await sql<{ id: string }[]>`
    select j.id from longwatch.release_outcomes o join longwatch.jobs j on j.id = o.job_id
    where o.agent = ${agent} and o.release_id = ${release} and o.is_troubled and j.user_id = ${userId} order by o.seq`;
  const cause = `The self-made release ${release} passed its checks, did worse than its parent, and was rolled back.`;
  await openRegressionCase(sql, { agent, userId, release, cause, jobIds: troubled.map(({ id }) => id) });
}
