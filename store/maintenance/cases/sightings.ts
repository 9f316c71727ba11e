// A sighting is one occurrence of a fault. It opens a case, or is added to the fault's live case.
import type { Reference } from '../../../core/maintenance/cases/contracts.js';
import { CASE_LIMITS, scoreOf, type CaseKind } from '../../../core/maintenance/cases/cases.js';
import { LongwatchError } from '../../../core/kernel/base/errors.js';
import { digest, newId } from '../../../core/kernel/base/ids.js';
import { addRecord } from './records.js';
import { changeCase, lockCases, type CaseRow } from './rows.js';
import { firstRow, json, onlyRow, type Sql } from '../../kernel/base/database.js';
import type { JobRow } from '../../kernel/jobs/jobs.js';

/** Faults with the same agent, user, kind and key are one case. */
export interface Fault extends Pick<CaseRow, 'agent' | 'userId' | 'kind' | 'cause'> {
  key: string;
}

export interface Sighting {
  jobId: string;
  /** Identifies the sighting within its job. */
  id: string;
  refs: Reference[];
}

type SightingRow = { id: string; kind: CaseKind; caseId: string };
type Report = { callId: string; summary: string; cited: Reference[] };
type Regression = Pick<Fault, 'agent' | 'userId' | 'cause'> & { release: string; jobIds: string[] };

const OPENERS = { observer: '(observer)', report: '(agent)', probation: '(probation)' };

function provenanceOf(kind: CaseKind): CaseRow['provenance'] {
  return kind === 'report' ? 'report' : kind === 'regression' ? 'probation' : 'observer';
}

async function findLive(sql: Sql, { agent, userId, kind, key }: Fault): Promise<CaseRow | undefined> {
  return firstRow(sql<CaseRow[]>`
    select * from longwatch.cases
    where user_id = ${userId} and agent = ${agent} and kind = ${kind} and key = ${key} and closed_at is null`);
}

async function open(sql: Sql, { agent, userId, kind, key, cause }: Fault, jobId: string | null): Promise<CaseRow> {
  const provenance = provenanceOf(kind);
  const row = await onlyRow(sql<CaseRow[]>`
    insert into longwatch.cases (id, agent, user_id, kind, key, cause, provenance, reported_in)
    values (
      ${newId('case')}, ${agent}, ${userId}, ${kind}, ${key}, ${json(sql, cause)}, ${provenance},
      ${provenance === 'report' ? jobId : null})
    returning *`);
  await addRecord(sql, row, { type: 'opened', actor: OPENERS[provenance], jobId });
  return row;
}

/** Call it under `lockCases`, and only with sightings that have not been counted yet. */
export async function countSightings(
  sql: Sql,
  fault: Fault,
  sightings: Sighting[],
  threshold: number,
): Promise<CaseRow> {
  const row = (await findLive(sql, fault)) ?? (await open(sql, fault, sightings[0]?.jobId ?? null));
  const jobIds = [...new Set(sightings.map(({ jobId }) => jobId))];
  const counted = await sql`
    select distinct job_id from longwatch.case_sightings where job_id = any(${jobIds}::text[]) and case_id = ${row.id}`;
  for (const { jobId, id, refs } of sightings) {
    await sql`
      insert into longwatch.case_sightings (job_id, id, case_id, kind, refs)
      values (${jobId}, ${id}, ${row.id}, ${row.kind}, ${json(sql, refs)})`;
  }
  const [occurrences, jobs] = [row.occurrences + sightings.length, row.jobs + jobIds.length - counted.length];
  const isReady = row.readiness !== 'gathering' || occurrences >= Math.max(threshold, row.readyFrom);
  await changeCase(sql, row, {
    occurrences,
    jobs,
    score: scoreOf({ kind: row.kind, occurrences, jobs }),
    ...(row.lacksChecks === null && { readiness: isReady ? 'ready' : 'gathering', missing: [] }),
    lastSeenAt: new Date(),
  });
  return row;
}

/** The sightings already counted for a job. */
export async function listSightings(sql: Sql, jobId: string): Promise<SightingRow[]> {
  return sql<SightingRow[]>`
    select id, kind, case_id from longwatch.case_sightings where job_id = ${jobId}`;
}

/** Returns the case's id. The citations are not looked up, so the result does not reveal whether they exist. */
export async function fileReport(sql: Sql, job: JobRow, { callId, summary, cited }: Report): Promise<string> {
  const { agent, userId } = job;
  await lockCases(sql, userId);
  const reports = (await listSightings(sql, job.id)).filter(({ kind }) => kind === 'report');
  const earlier = reports.find(({ id }) => id === callId);
  if (earlier) return earlier.caseId;
  if (reports.length >= CASE_LIMITS.reportsPerJob) {
    const message = `a job may make ${CASE_LIMITS.reportsPerJob} reports, and this one has. Put the rest in your answer.`;
    throw new LongwatchError('limit_reached', message);
  }

  const words = summary.toLowerCase().match(/[\p{L}\p{M}\p{N}]+/gu);
  const fault: Fault = { agent, userId, kind: 'report', key: digest(words ?? summary.toWellFormed()), cause: summary };
  const live = await sql`
    select from longwatch.cases
    where user_id = ${userId} and agent = ${agent} and kind = 'report' and key <> ${fault.key} and closed_at is null`;
  if (live.length >= CASE_LIMITS.liveReports) {
    const message = `${live.length} reports are waiting already, and no more are taken. Put this one in your answer.`;
    throw new LongwatchError('limit_reached', message);
  }
  const refs: Reference[] = cited.length > 0 ? cited : [{ kind: 'job', ref: job.id }];
  return (await countSightings(sql, fault, [{ jobId: job.id, id: callId, refs }], 1)).id;
}

/** Opens a case for a rolled-back release. It keeps only the user's own `jobIds`, as a case must not name another's. */
export async function openRegressionCase(sql: Sql, regression: Regression): Promise<CaseRow> {
  const { agent, userId, release, cause, jobIds } = regression;
  await lockCases(sql, userId);
  const id = `regression ${release}`;
  const jobs = await sql<{ id: string }[]>`
    select id from longwatch.jobs j where id = any(${jobIds}::text[]) and user_id = ${userId}
      and not exists (select from longwatch.case_sightings s where s.job_id = j.id and s.id = ${id})
    order by seq`;
  const sightings = jobs.map((job): Sighting => ({ jobId: job.id, id, refs: [{ kind: 'job', ref: job.id }] }));
  return countSightings(sql, { agent, userId, kind: 'regression', key: release, cause }, sightings, 0);
}
