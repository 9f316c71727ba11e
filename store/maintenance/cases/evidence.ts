// Turns a case's references into text. Every query filters by the case's owner, so no other user's record is read.
import type { Evidence, Reference } from '../../../core/maintenance/cases/contracts.js';
import { CASE_LIMITS, REPORT_DISCREPANCY } from '../../../core/maintenance/cases/cases.js';
import type { JobError } from '../../../core/kernel/jobs/jobs.js';
import { shorten } from '../../../core/kernel/base/text.js';
import type { Message } from '../../../core/kernel/turns/transcript.js';
import type { ApprovalRow } from '../../kernel/calls/approvals.js';
import { findUsersCall, type CallRow } from '../../kernel/calls/calls.js';
import type { CaseRow } from './rows.js';
import type { Sql } from '../../kernel/base/database.js';
import { findJob, type JobRow } from '../../kernel/jobs/jobs.js';

const PART_CHARS = 800;
const LAST_CALLS = 5;

/** The case's latest references with their text, newest first. */
export async function listEvidence(sql: Sql, row: Pick<CaseRow, 'id' | 'userId'>): Promise<Evidence[]> {
  const sightings = await sql<{ jobId: string; refs: Reference[]; at: Date }[]>`
    select job_id, refs, at from longwatch.case_sightings where case_id = ${row.id} order by seq desc limit ${CASE_LIMITS.evidence}`;
  const references = sightings
    .flatMap(({ jobId, refs, at }) => refs.map((each) => ({ ...each, seenIn: jobId, at: at.toISOString() })))
    .filter(({ ref }, index, all) => all.findIndex((other) => other.ref === ref) === index)
    .slice(0, CASE_LIMITS.evidence);
  return Promise.all(references.map(async (each) => ({ ...each, text: await resolve(sql, row.userId, each) })));
}

type ResolvedEvidence = { found: { ref: string; text: string }[]; missing: string[] };

export async function resolveEvidence(sql: Sql, row: CaseRow): Promise<ResolvedEvidence> {
  const evidence = await listEvidence(sql, row);
  return {
    found: evidence.flatMap(({ ref, text }) => (text === null ? [] : [{ ref, text }])),
    missing: evidence.filter(({ text }) => text === null).map(({ ref }) => ref),
  };
}

type Reader = (sql: Sql, userId: string, ref: string) => Promise<{ jobId: string; lines: string[] } | undefined>;

async function resolve(sql: Sql, userId: string, { kind, ref }: Reference): Promise<string | null> {
  const found = await READERS[kind](sql, userId, ref);
  const job = found && (await findJob(sql, found.jobId));
  if (!found || job?.userId !== userId) return null;
  const heading = `Job ${job.id} of ${job.agent} (${job.status}) was asked: ${part(await promptOf(sql, job))}`;
  return shorten([heading, ...found.lines].join('\n'), CASE_LIMITS.evidenceChars);
}

function part(value: unknown, chars = PART_CHARS): string {
  return shorten(typeof value === 'string' ? value : JSON.stringify(value ?? null), chars);
}

/** The text of the job's first entry. A job that continues another without a new message has no prompt. */
async function promptOf(sql: Sql, job: JobRow): Promise<string> {
  const [first] = await sql<{ message: Message }[]>`
    select message from longwatch.entries e where job_id = ${job.id} and accepted
      and not exists (select from longwatch.entries where id = e.parent_id and job_id = e.job_id)`;
  return first?.message.role === 'user' ? first.message.text : '(nothing new)';
}

function callLines({ tool, input, result }: Pick<CallRow, 'tool' | 'input' | 'result'>, chars = PART_CHARS): string[] {
  return [
    `It called ${part(tool, 100)} with ${input ? part(input, chars) : 'arguments that were no JSON object'}`,
    result ? `Result (${result.status}): ${part(result.text, chars)}` : 'The call has no result yet.',
  ];
}

const readCall: Reader = async (sql, userId, ref) => {
  const call = await findUsersCall(sql, userId, ref);
  // One report is not evidence for another.
  return call && call.tool !== REPORT_DISCREPANCY ? { jobId: call.jobId, lines: callLines(call) } : undefined;
};

const readApproval: Reader = async (sql, userId, ref) => {
  const [approval] = await sql<ApprovalRow[]>`
    select * from longwatch.approvals where id = ${ref} and user_id = ${userId}`;
  if (!approval) return undefined;
  const { jobId, tool, args, status, decidedBy, editedArgs, note } = approval;
  const lines = [
    `It asked to call ${tool} with ${part(args)}`,
    `That was ${status} by ${part(decidedBy ?? 'an operator', 200)}.`,
    ...(editedArgs ? [`They edited the arguments to ${part(editedArgs)}`] : []),
    ...(note ? [`Their note: ${part(note)}`] : []),
  ];
  return { jobId, lines };
};

const readIntervention: Reader = async (sql, userId, ref) => {
  const [sent] = await sql<{ jobId: string; payload: { text: string }; issuedBy: string | null }[]>`
    select i.job_id, i.payload, i.issued_by from longwatch.interventions i join longwatch.jobs j on j.id = i.job_id
    where i.ref = ${ref} and j.user_id = ${userId} and i.message_number is not null`;
  if (!sent) return undefined;
  const said = `While it ran, ${part(sent.issuedBy ?? 'an operator', 200)} told it: ${part(sent.payload.text)}`;
  return { jobId: sent.jobId, lines: [said, ...(await lastCalls(sql, sent.jobId))] };
};

const readJob: Reader = async (sql, userId, ref) => {
  const job = await findJob(sql, ref);
  if (job?.userId !== userId) return undefined;
  // A retry clears the job's error, so it is read from the log.
  const [end] = await sql<{ entry: { error: JobError } }[]>`
    select entry from longwatch.log where job_id = ${job.id} and entry::text like '{"type":"end","status":"failed"%'
    order by seq desc limit 1`;
  const error = job.status === 'failed' ? job.error : end?.entry.error;
  const lines = [
    ...(error ? [`It failed with ${error.code}: ${part(error.message)}`] : []),
    ...(job.status === 'completed' ? [`It answered: ${part(job.output)}`] : []),
    ...(await lastCalls(sql, job.id)),
  ];
  return { jobId: job.id, lines };
};

async function lastCalls(sql: Sql, jobId: string): Promise<string[]> {
  const calls = await sql<Pick<CallRow, 'tool' | 'input' | 'result'>[]>`
    select c.tool, c.input, c.result from longwatch.calls c join longwatch.entries e on e.id = c.entry_id
    where c.job_id = ${jobId} and e.accepted and c.tool::text <> ${JSON.stringify(REPORT_DISCREPANCY)}
    order by e.turn desc, c.position desc limit ${LAST_CALLS}`;
  if (calls.length === 0) return [];
  return ["The job's last calls, oldest first:", ...calls.toReversed().flatMap((call) => callLines(call, 180))];
}

const READERS: Record<Reference['kind'], Reader> = {
  job: readJob,
  call: readCall,
  approval: readApproval,
  intervention: readIntervention,
};
