import type { Changes } from '../../core/maintenance/attempts/candidates.js';
import { verdictOf, type AttemptResult, type CheckOutcome } from '../../core/maintenance/attempts/verdicts.js';
import { FAILING_CHECK } from '../../core/maintenance/cases/cases.js';
import { logProgress } from '../kernel/jobs/log.js';
import { releaseCase } from './cases/claims.js';
import { firstRow, json, only, type Sql } from '../kernel/base/database.js';
import type { Ending, JobRow } from '../kernel/jobs/jobs.js';
import { findActivation, findHead } from '../releases/releases.js';

/** After this many inconclusive attempts that cost tokens, a case waits for new evidence or for a person. */
const MAX_REPEATS = 3;

export interface Checked {
  releaseId: string;
  changes: Changes;
  /** `checksDigest` hashes the checks. `digest` also covers the agent's model and tools, on which the scores depend. */
  checksDigest: string;
  digest: string;
  outcome: CheckOutcome;
}

export interface AttemptRow {
  jobId: string;
  caseId: string;
  agent: string;
  baseId: string;
  baseEpoch: number;
  missing: string[] | null;
  workspace: { changes: Changes; calls: string[] };
  checked: Checked[];
}

export async function findAttempt(sql: Sql, jobId: string): Promise<AttemptRow | undefined> {
  return firstRow(sql<AttemptRow[]>`select * from longwatch.attempts where job_id = ${jobId}`);
}

/** Call it under the job's lock. The attempt's case, base release and base epoch never change. */
export async function saveAttempt(sql: Sql, attempt: AttemptRow): Promise<void> {
  const { jobId, caseId, agent, baseId, baseEpoch, missing, workspace, checked } = attempt;
  await sql`
    insert into longwatch.attempts (job_id, case_id, agent, base_id, base_epoch, missing, workspace, checked)
    values (${jobId}, ${caseId}, ${agent}, ${baseId}, ${baseEpoch}, ${json(sql, missing)}, ${json(sql, workspace)}, ${json(sql, checked)})
    on conflict (job_id) do update set missing = excluded.missing, workspace = excluded.workspace, checked = excluded.checked`;
}

/** The candidates that recent attempts of any user have checked against the same base release. */
export async function listCheckedBefore(sql: Sql, { jobId, agent, baseId }: AttemptRow): Promise<Checked[]> {
  const rows = await sql<Pick<AttemptRow, 'checked'>[]>`
    select checked from longwatch.attempts
    where agent = ${agent} and base_id = ${baseId} and job_id <> ${jobId} and json_array_length(checked) > 0
    order by seq desc limit 100`;
  return rows.flatMap(({ checked }) => checked);
}

export async function loadTrials<Trial>(sql: Sql, jobId: string): Promise<Map<string, Trial>> {
  const rows = await sql<{ key: string; trial: Trial }[]>`
    select key, trial from longwatch.trials where job_id = ${jobId}`;
  return new Map(rows.map(({ key, trial }) => [key, trial]));
}

export async function saveTrial(sql: Sql, jobId: string, key: string, trial: unknown): Promise<void> {
  await sql`insert into longwatch.trials (job_id, key, trial) values (${jobId}, ${key}, ${json(sql, trial)}) on conflict do nothing`;
}

/** Stores the attempt's verdict and releases its case, in the commit that closes the maintenance job. */
export async function closeAttempt(sql: Sql, job: JobRow, { status, error }: Ending): Promise<AttemptResult> {
  const attempt = await findAttempt(sql, job.id);
  const own = attempt && (await findActivation(sql, attempt.agent, { jobId: job.id }));
  const { isWorthRepeating, ...found } = verdictOf({
    status,
    code: error?.code,
    activated: own && { release: own.releaseId, scores: own.scores },
    missing: attempt?.missing ?? null,
    checks: attempt?.checked.map(({ outcome }) => outcome) ?? [],
    isOvertaken: attempt !== undefined && (await findHead(sql, attempt.agent))?.epoch !== attempt.baseEpoch,
  });
  const { verdict, missing } = found;
  const why = attempt || status !== 'completed' ? found.why : 'no case is ready';
  await logProgress(sql, job, 'verdict', `${verdict}: ${why}.`);
  if (!attempt) return { verdict, why, agent: null, case: null };

  await sql`update longwatch.attempts set verdict = ${verdict} where job_id = ${job.id}`;
  await sql`delete from longwatch.trials where job_id = ${job.id}`;
  const isRepeated =
    isWorthRepeating && (job.tokens === 0 || (await countAttemptsWithTokens(sql, attempt.caseId)) % MAX_REPEATS !== 0);
  const lacksChecks = missing?.includes(FAILING_CHECK) ? (attempt.checked.at(-1)?.checksDigest ?? '') : undefined;
  const next = own ? 'resolved' : missing ? { missing, lacksChecks } : isRepeated ? 'ready' : 'wait';
  await releaseCase(sql, job.id, next, `${verdict}: ${why}`);
  return { ...found, agent: attempt.agent, case: attempt.caseId };
}

async function countAttemptsWithTokens(sql: Sql, caseId: string): Promise<number> {
  const rows = await sql<{ count: number }[]>`
    select count(*)::int from longwatch.attempts a join longwatch.jobs j on j.id = a.job_id
    where a.case_id = ${caseId} and j.tokens > 0`;
  return only(rows).count;
}
