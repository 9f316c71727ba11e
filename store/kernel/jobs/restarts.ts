// Finds the live jobs to compare with Temporal, and frees those whose workflow is lost for a new run.
import type { NewLogEntry } from '../../../core/kernel/jobs/log.js';
import type { SubAgentJob } from '../../../core/kernel/jobs/protocol.js';
import { json, textColumn, type Sql } from '../base/database.js';
import type { StoredJob } from './jobs.js';
import type { Checkpoint } from './namespaces.js';

export interface JobRun {
  workflowId: string;
  runId: string;
}

const RECOVERED: NewLogEntry = {
  type: 'progress',
  code: 'recovered',
  message: "Temporal lost this job's workflow. A new one continues from where the job was.",
};

function liveRuns(sql: Sql, taskQueue: string) {
  return sql`j.task_queue = ${taskQueue} and j.ended_at is null and j.run_id is not null`;
}

export async function listLiveRuns(sql: Sql, taskQueue: string, limit?: number): Promise<JobRun[]> {
  return sql<JobRun[]>`
    select id as workflow_id, run_id from longwatch.jobs j where ${liveRuns(sql, taskQueue)}
    order by seq ${limit === undefined ? sql`` : sql`limit ${limit}`}`;
}

/** The live jobs that wrote to their logs last. */
export async function listLastActiveRuns(sql: Sql, taskQueue: string, limit: number) {
  return sql<(JobRun & Pick<Checkpoint, 'jobSeq'>)[]>`
    select id as workflow_id, run_id, seq as job_seq from longwatch.jobs j where ${liveRuns(sql, taskQueue)}
    order by coalesce((select at from longwatch.log where job_id = j.id and seq = j.log_seq), created_at) desc, j.seq
    limit ${limit}`;
}

/**
 * The checkpoints whose runs Temporal should still have. That includes runs that were just found lost and replaced, and
 * those of top jobs that ended within the hour, which is the shortest retention that Temporal allows.
 */
export async function withJobIds(
  sql: Sql,
  taskQueue: string,
  checkpoints: Checkpoint[],
): Promise<(Checkpoint & JobRun)[]> {
  const seqs = checkpoints.map(({ jobSeq }) => jobSeq);
  // One branch for each index. Deleting a user deletes their histories.
  const runs = await sql<JobRun[]>`
    select j.id as workflow_id, unnest(lost_run_ids || run_id) as run_id
    from longwatch.jobs j join longwatch.users u on u.id = j.user_id
    where j.seq = any(${seqs}::bigint[]) and not u.is_leaving
      and (ended_at is null and task_queue = ${taskQueue} or ended_at > now() - interval '1 hour' and parent_call_id is null)`;
  return checkpoints.flatMap((each) =>
    runs.filter(({ runId }) => runId === each.runId).map((run) => ({ ...run, ...each })),
  );
}

/**
 * Leaves out sub-agents' jobs, because the parent's workflow starts those. Jobs with work to do come before parked ones.
 * The rest of the order is random, so that workers share a large backlog.
 */
export async function listUnstartedJobs(sql: Sql, taskQueue: string, limit: number): Promise<StoredJob[]> {
  return sql<StoredJob[]>`
    select * from longwatch.jobs where task_queue = ${taskQueue} and ended_at is null and run_id is null
      and parent_call_id is null order by status <> 'running', random() limit ${limit}`;
}

/** The sub-agents that were restarted with this job and have no new run yet, by the id of the call that each serves. */
export async function findRestartedChildren(sql: Sql, job: StoredJob): Promise<Map<string, SubAgentJob>> {
  if (job.recoveredAttempt !== job.attempt) return new Map();
  const children = await sql<(SubAgentJob & { parentCallId: string })[]>`
    select parent_call_id, id, agent, attempt, kind from longwatch.jobs
    where parent_call_id is not null and lineage @> array[${job.id}] and ended_at is null and run_id is null
      and recovered_attempt = attempt`;
  return new Map(children.map(({ parentCallId, ...child }) => [parentCallId, child]));
}

/**
 * Frees a top job and its sub-agents for new workflow runs, or every live job if `topJobId` is left out. Returns the runs
 * that were replaced. Each job gets a new attempt, so that its old run can no longer claim it or act for it. Its calls,
 * approvals and pause stay as they are. Call it in a transaction.
 */
export async function restartJobs(sql: Sql, taskQueue: string, topJobId?: string): Promise<JobRun[]> {
  const tops = await textColumn(sql`
    select id from longwatch.jobs where task_queue = ${taskQueue} and ended_at is null and parent_call_id is null
      ${topJobId === undefined ? sql`` : sql`and id = ${topJobId}`} order by seq for no key update`);
  const replaced = await sql<JobRun[]>`
    with restarted as (
      update longwatch.jobs j set run_id = null, attempt = attempt + 1, recovered_attempt = attempt + 1,
        lost_run_ids = case when recovered_attempt = attempt then lost_run_ids end || run_id, log_seq = log_seq + 1
      where ${liveRuns(sql, taskQueue)} and coalesce(lineage[1], id) in (select unnest(${tops}::text[]))
      returning id, log_seq, lost_run_ids),
    logged as (insert into longwatch.log (job_id, seq, entry) select id, log_seq, ${json(sql, RECOVERED)} from restarted)
    select id as workflow_id, lost_run_ids[cardinality(lost_run_ids)] as run_id from restarted`;

  const isRestarted = sql`j.id in (select unnest(${replaced.map(({ workflowId }) => workflowId)}::text[]))`;
  // This is not a retry, so a sub-agent that failed must not be resumed.
  await sql`
    update longwatch.jobs child set parent_attempt = j.attempt from longwatch.jobs j
    where ${isRestarted} and child.parent_call_id is not null and child.lineage @> array[j.id]
      and cardinality(child.lineage) = cardinality(j.lineage) + 1 and child.parent_attempt = j.attempt - 1`;
  // A reply that is stored but not yet accepted has been paid for.
  await sql`
    update longwatch.entries e set attempt = j.attempt from longwatch.jobs j
    where ${isRestarted} and e.job_id = j.id and e.attempt = j.attempt - 1 and e.parent_id = j.head and not e.accepted`;
  // These were signalled to the old run, so they must be sent again.
  await sql`
    update longwatch.interventions i set signalled = false from longwatch.jobs j
    where ${isRestarted} and i.job_id = j.id and i.verdict is null`;
  return replaced;
}
