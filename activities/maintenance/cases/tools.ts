import { z } from 'zod';
import { callsOf } from '../../../core/kernel/turns/transcript.js';
import { caseText, deadlineSchema, decisionSchema, type Reference } from '../../../core/maintenance/cases/contracts.js';
import {
  CASE_LIMITS,
  DECIDE_FRONTIER,
  LIST_FRONTIER,
  REPORT_DISCREPANCY,
  SELECT_WITH_ORIENTATION,
} from '../../../core/maintenance/cases/cases.js';
import { prepareTool, type ReadyTool } from '../../../core/kernel/agents/config-tools.js';
import type { ReadyAgent } from '../../../core/kernel/agents/config.js';
import { defineTool } from '../../../core/kernel/agents/definitions.js';
import { OutcomeUnknown } from '../../../core/kernel/base/errors.js';
import { digest, foreignId } from '../../../core/kernel/base/ids.js';
import { ORIENTATION_LIMITS, ORIENTATION_MODES } from '../../../core/orientation/orientation.js';
import { shorten } from '../../../core/kernel/base/text.js';
import { parseOrThrow } from '../../../core/kernel/base/validation.js';
import { loadTranscript } from '../../../store/kernel/turns/transcript.js';
import { decide, type Decider } from '../../../store/maintenance/cases/decisions.js';
import { listFrontier } from '../../../store/maintenance/cases/rows.js';
import { listCaseSources } from '../../../store/maintenance/cases/untrusted.js';
import { showCase } from '../../../store/maintenance/cases/views.js';
import { fileReport } from '../../../store/maintenance/cases/sightings.js';
import { isTransient, type Database, type Sql } from '../../../store/kernel/base/database.js';
import { transact } from '../../../store/kernel/base/transactions.js';
import { findJob, type JobRow } from '../../../store/kernel/jobs/jobs.js';
import { markUntrustedById } from '../../../store/kernel/jobs/untrusted.js';
import { findOrientationHead, stageAndAdopt } from '../../../store/orientation/orientation.js';
import type { BaseServices } from '../../kernel/base/services.js';

const LISTED = 20;

/** The tools of an agent that has `maintenance`. */
export function caseTools({ db }: BaseServices, { info }: ReadyAgent): ReadyTool[] {
  if (!info.maintenance) return [];
  return [
    reportTool(db),
    ...(info.maintenance.frontier ? [listTool(db, info.id), decideTool(db), orientTool(db)] : []),
  ];
}

async function forJob<T>(db: Database, jobId: string, act: (job: JobRow) => Promise<T>): Promise<T> {
  try {
    const job = await findJob(db, jobId);
    if (!job || job.endedAt) throw new Error('nothing was done, because the job has ended.');
    return await act(job);
  } catch (cause) {
    // The commit may have succeeded. A retry with the same call id does not act twice.
    throw isTransient(cause) ? new OutcomeUnknown('the database was unreachable', { cause }) : cause;
  }
}

function reportTool(db: Database): ReadyTool {
  const tool = defineTool({
    description:
      'Report that your instructions, skills or tools do not match what you found, so that it can be repaired later. ' +
      `It changes nothing in this job. A job may make ${CASE_LIMITS.reportsPerJob} reports.`,
    input: z.object({
      summary: caseText.describe('What you expected and what you found. Reports in the same words are merged'),
      evidence: z
        .array(foreignId)
        .max(CASE_LIMITS.citations)
        .default([])
        .describe('Ids of tool calls or jobs that show it. Leave it out to cite this job as a whole'),
    }),
    effect: 'idempotent',
    approval: false,
    run: ({ summary, evidence }, { jobId, idempotencyKey: callId }) =>
      forJob(db, jobId, async (job) => {
        const cited = await toReferences(db, job, evidence);
        const id = await transact(db, (sql) => fileReport(sql, job, { callId, summary, cited }));
        return `Recorded in ${id}. Go on with your task.`;
      }),
  });
  return prepareTool(REPORT_DISCREPANCY, tool, REPORT_DISCREPANCY);
}

/** A model cites calls by the provider's ids, so these are mapped to ours. Any other id is kept as it was cited. */
async function toReferences(sql: Sql, job: JobRow, ids: string[]): Promise<Reference[]> {
  if (ids.length === 0 || !job.head) return [];
  const { messages } = await loadTranscript(sql, job.head, job.summaryId);
  const calls = messages.flatMap((message) => (message.role === 'assistant' ? callsOf(message.parts) : []));
  return ids.map((id) => {
    const call = calls.find(({ providerId, callId }) => id === providerId || id === digest(callId).slice(0, 9));
    return { kind: !call && id.startsWith('job_') ? 'job' : 'call', ref: call?.callId ?? id };
  });
}

function listTool(db: Database, agent: string): ReadyTool {
  const tool = defineTool({
    description: `List the first ${LISTED} of your live cases: what has gone wrong in your jobs for this user, most pressing first.`,
    input: z.object({}),
    effect: 'read',
    async run(_, { user, jobId }) {
      const { rows, total } = await listFrontier(db, user.id, { agent, limit: LISTED });
      const caseIds = rows.map(({ id }) => id);
      await markUntrustedById(db, jobId, await listCaseSources(db, user.id, caseIds));
      const items = await Promise.all(rows.map((row) => showCase(db, row)));
      const cases = items.map(({ id, kind, cause, impact, readiness, status, deferredUntil }) => {
        return { id, kind, cause: shorten(cause, 300), impact, readiness, status, deferredUntil };
      });
      const { head } = await findOrientationHead(db, { kind: 'user', agent, user: user.id });
      return { cases, total, orientationHead: head };
    },
  });
  return prepareTool(LIST_FRONTIER, tool, LIST_FRONTIER);
}

async function decideAs(db: Database, job: JobRow, decision: object, adopt?: Decider['adopt']): Promise<string> {
  const decider: Decider = { userId: job.userId, job, via: 'client', adopt };
  const { record, case: about } = (await decide(db, decider, parseOrThrow(decisionSchema, decision))).decided;
  if (!about) return 'Recorded. No case is ready until it gets new evidence or is selected.';
  const until = record.until ? ` until ${record.until}` : '';
  const adopted = record.orientation ? `, and ${record.orientation.revision} adopted` : '';
  return `${about.id} is ${record.type}${until}${adopted}.`;
}

function decideTool(db: Database): ReadyTool {
  const tool = defineTool({
    description:
      'Decide on your frontier. select: repair this case first. defer: set it aside until a time. abandon: cancel it. ' +
      'quiet: nothing is worth repairing now.',
    input: z.object({
      decision: z.enum(['select', 'defer', 'abandon', 'quiet']),
      case: foreignId.optional().describe('For all but quiet'),
      until: deadlineSchema.optional().describe("For defer only: an ISO 8601 time, or a duration such as '2d'"),
      reason: caseText,
    }),
    effect: 'idempotent',
    approval: false,
    run: (args, { jobId, idempotencyKey: id }) =>
      forJob(db, jobId, (job) =>
        decideAs(db, job, { ...args, id, ...(args.decision === 'quiet' && { agent: job.agent }) }),
      ),
  });
  return prepareTool(DECIDE_FRONTIER, tool, DECIDE_FRONTIER);
}

function orientTool(db: Database): ReadyTool {
  const tool = defineTool({
    description:
      'Select a case and, with it, adopt an orientation: steering text that is added to your instructions for this user ' +
      'from your next turn on, in place of the last one. Either both happen or neither does.',
    input: z.object({
      case: foreignId,
      reason: caseText,
      text: z.string().regex(/\S/, 'must not be blank').max(ORIENTATION_LIMITS.textChars),
      mode: z.enum(ORIENTATION_MODES).default('repair'),
      expectedParent: foreignId.nullable().describe(`The orientationHead that ${LIST_FRONTIER} gave`),
    }),
    effect: 'idempotent',
    approval: { editable: ['text'] },
    run: ({ text, mode, expectedParent, ...selection }, { jobId, idempotencyKey: id }) =>
      forJob(db, jobId, (job) =>
        decideAs(db, job, { decision: 'select', ...selection, id }, async (sql) => {
          const scope = { kind: 'user', agent: job.agent } as const;
          const revision = { scope, text, mode, sources: [selection.case] };
          return stageAndAdopt(sql, revision, { expectedParent, operationId: id }, { job });
        }),
      ),
  });
  const insists = 'It would add to its own instructions for you, in place of any orientation that you have set.';
  return { ...prepareTool(SELECT_WITH_ORIENTATION, tool, SELECT_WITH_ORIENTATION), insists };
}
