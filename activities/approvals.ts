import { DEFAULT_TTL } from '../core/approvals.js';
import { toMs } from '../core/durations.js';
import type { ApprovalRef, CallQuestion, Facts } from '../core/protocol.js';
import { findSpentLimit } from '../store/budgets.js';
import {
  findApproval,
  insertApproval,
  listPendingApprovals,
  type ApprovalRow,
  type NewApproval,
} from '../store/approvals.js';
import { getCall, settleCall } from '../store/calls.js';
import type { Sql } from '../store/database.js';
import { beginEnding } from '../store/endings.js';
import { listUnjudged } from '../store/interventions.js';
import { factsOf, type JobRow } from '../store/jobs.js';
import { INTERRUPTED, isSkipped } from './calls.js';
import { asksForBudget, budgetSpent, refuse } from './decisions.js';
import { judge } from './interventions.js';
import { onJob } from './ownership.js';
import type { Services } from './services.js';
import { findTool } from './tools.js';

export type Question = { kind: CallQuestion; call: string } | { kind: 'budget' };

/** Opens an approval, or finds the one that is open. Gives none if the question has been settled meanwhile. */
export async function openApproval(
  services: Services,
  { head, question }: { head: string | null; question: Question },
): Promise<{ approval?: ApprovalRef; facts: Facts }> {
  return onJob(services, head, async (sql, job) => {
    const callId = question.kind === 'budget' ? null : question.call;
    const pending = (await listPendingApprovals(sql, job.id)).find((approval) => approval.callId === callId);
    const approval = pending ?? (job.ending ? undefined : await ask(services, sql, job, question));
    const facts = await factsOf(sql, job);
    if (approval?.status !== 'pending') return { facts };
    return {
      approval: {
        id: approval.id,
        kind: approval.kind,
        tool: approval.tool,
        expiresAt: approval.expiresAt.toISOString(),
      },
      facts,
    };
  });
}

async function ask(services: Services, sql: Sql, job: JobRow, question: Question): Promise<ApprovalRow | undefined> {
  const request =
    question.kind === 'budget' ? await aboutBudget(services, sql, job) : await aboutCall(services, sql, job, question);
  if (!request) return undefined;
  const approval = await insertApproval(sql, job, request);
  if (!job.capabilities.includes('respond_to_approval')) await refuse(sql, job, approval, { status: 'denied' });
  return approval;
}

async function aboutBudget(services: Services, sql: Sql, job: JobRow): Promise<NewApproval | undefined> {
  const spent = findSpentLimit(job);
  if (!spent) return undefined;
  if (spent.isOwn && asksForBudget(services, job))
    return { kind: 'budget', reason: `${spent.limit}. Raise it to go on.`, ttlMs: toMs(DEFAULT_TTL) };
  await beginEnding(sql, job, budgetSpent(job));
  return undefined;
}

async function aboutCall(
  services: Services,
  sql: Sql,
  job: JobRow,
  { kind, call: callId }: Extract<Question, { call: string }>,
): Promise<NewApproval | undefined> {
  const call = await getCall(sql, callId);
  const tool = await findTool(services, sql, job, call.tool);
  const ttlMs = tool?.ttlMs ?? toMs(DEFAULT_TTL);
  if (call.result || call.output) return undefined;

  if (kind === 'unknown_outcome') {
    const reason = `${call.tool} timed out or lost its worker, and may have run. Approve to run it again; deny if it should not.`;
    return call.runs >= call.allowedRuns ? { kind, reason, ttlMs, call } : undefined;
  }
  if (call.approvedHash === call.argsHash) return undefined;
  if (isSkipped(job, call)) {
    await settleCall(sql, job, call, INTERRUPTED);
    return undefined;
  }
  const reason = `${call.tool} ${tool?.definition.irreversible ? 'cannot be undone' : 'needs approval'}.`;
  return { kind, reason, ttlMs, call, editable: tool?.editable };
}

/** The deadline has passed. An answer that our API stored in time still counts, even if its signal is yet to arrive. */
export async function expireApproval(
  services: Services,
  { id, turn }: { id: string; turn: number },
): Promise<{ facts: Facts }> {
  return onJob(services, null, async (sql, job) => {
    for (const sent of await listUnjudged(sql, job.id)) await judge(services, sql, job, sent, turn);
    const approval = await findApproval(sql, job.id, id);
    if (approval?.status === 'pending') await refuse(sql, job, approval, { status: 'expired' });
    return { facts: await factsOf(sql, job) };
  });
}
