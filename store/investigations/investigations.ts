import type { Draft } from '../../core/investigations/drafts.js';
import type { Observation } from '../../core/investigations/knowledge.js';
import type { Labels } from '../../core/investigations/labels.js';
import type { Command } from '../../core/investigations/receipts.js';
import type { State, Transition } from '../../core/investigations/state.js';
import { newId } from '../../core/kernel/base/ids.js';
import { firstRow, json, type Sql } from '../kernel/base/database.js';
import type { JobRow } from '../kernel/jobs/jobs.js';
import { appendLog } from '../kernel/jobs/log.js';

export interface InvestigationRow {
  state: State;
  given: Observation[] | null;
  command: Command | null;
  callId: string | null;
  notBefore: Date | null;
  draft: (Draft & { id: string }) | null;
}

export async function findInvestigation(sql: Sql, jobId: string): Promise<InvestigationRow | undefined> {
  return firstRow(sql<InvestigationRow[]>`select * from longwatch.investigations where job_id = ${jobId}`);
}

export async function insertInvestigation(sql: Sql, job: JobRow, state: State, given: Observation[]): Promise<void> {
  await sql`
    insert into longwatch.investigations (job_id, state, given) values (${job.id}, ${json(sql, state)}, ${json(sql, given)})`;
}

/** The state and its receipt commit together, so each receipt is logged exactly once. */
export async function recordTransition(
  sql: Sql,
  job: JobRow,
  { state, command, receipt }: Transition,
  labels: Labels,
  now: number,
): Promise<void> {
  const notBefore = 'waitMs' in command && command.waitMs > 0 ? new Date(now + command.waitMs) : null;
  await sql`
    update longwatch.investigations
    set state = ${json(sql, state)}, given = null, command = ${json(sql, command)}, call_id = null, not_before = ${notBefore},
      draft = null
    where job_id = ${job.id}`;
  await appendLog(sql, job, { type: 'step', ...receipt, labels });
}

/** Replaces any earlier draft. Returns the new one's id. */
export async function saveStepDraft(sql: Sql, job: JobRow, draft: Draft): Promise<string> {
  const id = newId('draft');
  await sql`update longwatch.investigations set draft = ${json(sql, { ...draft, id })} where job_id = ${job.id}`;
  return id;
}

export async function recordIssued(sql: Sql, job: JobRow, callId: string): Promise<void> {
  await sql`update longwatch.investigations set call_id = ${callId} where job_id = ${job.id}`;
}
