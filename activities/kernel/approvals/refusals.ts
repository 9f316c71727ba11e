import { notRunAgain } from '../../../core/kernel/calls/call-state.js';
import { mayHaveRun, notRun, withNote, type CallResult } from '../../../core/kernel/calls/results.js';
import { closeApproval, type ApprovalRow, type Decision } from '../../../store/kernel/calls/approvals.js';
import { findSpentLimit } from '../../../store/kernel/jobs/budgets.js';
import { getCall, knownResult, settleCall } from '../../../store/kernel/calls/calls.js';
import type { Sql } from '../../../store/kernel/base/database.js';
import { beginEnding } from '../../../store/kernel/jobs/endings.js';
import type { Ending, JobRow } from '../../../store/kernel/jobs/jobs.js';
import { agentOf } from '../agents/lookup.js';
import type { Services } from '../base/services.js';

type Refuser = 'person' | 'code' | 'nobody';

/** Closes an approval as denied or expired. The call gets that as its result. For a budget approval, the job fails. */
export async function denyApproval(
  sql: Sql,
  job: JobRow,
  approval: ApprovalRow,
  decision: Decision,
  by: Refuser,
): Promise<void> {
  await closeApproval(sql, job, approval, decision);
  if (!approval.callId) return beginEnding(sql, job, budgetSpentEnding(job));
  const call = await getCall(sql, approval.callId);
  const result = knownResult(call, notRunAgain(call, refusalOf(approval, by)));
  await settleCall(sql, job, call, withNote(result, approval.note ?? undefined));
}

const DENIALS = {
  person: 'a person denied this call.',
  code: "this agent's automatic approver denied this call.",
  nobody: 'this call was denied, because it needs approval and this agent waits for none.',
};

function refusalOf({ kind, status, expiresAt }: ApprovalRow, by: Refuser): CallResult {
  if (kind === 'unknown_outcome') {
    const answer = by === 'person' ? 'A person chose not to run it again.' : 'Nobody allowed it to run again.';
    return mayHaveRun(`It timed out or was cut off. ${answer}`);
  }
  const deadline = expiresAt.toISOString();
  if (kind === 'question') {
    if (status === 'expired') return { status, text: `No answer: nobody answered before it expired at ${deadline}.` };
    const why = by === 'person' ? 'the person declined to answer.' : 'this agent waits for nobody.';
    return { status: 'denied', text: `No answer: ${why}` };
  }
  if (status === 'expired')
    return notRun(status, `nobody answered the request for approval before it expired at ${deadline}.`);
  return notRun('denied', DENIALS[by]);
}

/** A sub-agent is unattended if any ancestor is, because its wait for a person would make the ancestor wait too. */
export function isUnattended(services: Services, job: JobRow): boolean {
  return [job, ...job.ancestors].some((each) => agentOf(services, each)?.definition.unattended === 'deny');
}

export function budgetSpentEnding(job: JobRow): Ending {
  const { limit = 'the budget is spent', isOwn = true } = findSpentLimit(job) ?? {};
  const error = isOwn
    ? { code: 'budget_spent', message: `${limit}. Raise the agent's budget, then retry the job.` }
    : { code: 'parent_budget_spent', message: `a parent job's ${limit}. This job resumes when that is raised.` };
  return { status: 'failed', error };
}

/** Whether the job asks for more when its budget is spent. Otherwise it fails. */
export function asksForBudget(services: Services, job: JobRow): boolean {
  const choice = agentOf(services, job)?.definition.onBudgetSpent ?? (isUnattended(services, job) ? 'stop' : 'ask');
  return job.capabilities.includes('update_budget') && choice === 'ask';
}
