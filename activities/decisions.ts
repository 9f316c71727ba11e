import { argsHash, editArguments } from '../core/arguments.js';
import { APPLIED, rejected, type Command, type Verdict } from '../core/interventions.js';
import { mayHaveRun, notRun, withNote, type CallResult } from '../core/results.js';
import { findSpentLimit } from '../store/budgets.js';
import { closeApproval, findApproval, type ApprovalRow, type Decision } from '../store/approvals.js';
import { getCall, knownResult, settleCall } from '../store/calls.js';
import type { Sql } from '../store/database.js';
import { beginEnding } from '../store/endings.js';
import type { InterventionRow } from '../store/interventions.js';
import { type Ending, type JobRow } from '../store/jobs.js';
import { update } from '../store/update.js';
import { agentOf, type Services } from './services.js';
import { findTool } from './tools.js';

export interface Answer {
  command: Command<'respond_to_approval'>;
  sent: InterventionRow;
}

/** Applies a person's answer if it is valid. One that is not leaves the approval open. */
export async function decide(services: Services, sql: Sql, job: JobRow, { command, sent }: Answer): Promise<Verdict> {
  const approval = await findApproval(sql, job.id, command.approvalId);
  if (!approval)
    return rejected(
      'unknown_approval',
      `this job has no approval ${command.approvalId}. List its approvals to find the id.`,
    );
  if (approval.status === 'expired' || (approval.status === 'pending' && sent.receivedAt > approval.expiresAt)) {
    return rejected('expired', `the approval expired at ${approval.expiresAt.toISOString()}, so it counts as denied.`);
  }
  if (approval.status !== 'pending') return rejected('already_decided', `the approval is already ${approval.status}.`);
  if (command.argsHash !== undefined && command.argsHash !== approval.argsHash) {
    return rejected(
      'wrong_hash',
      'argsHash is not that of the proposed call. Read the approval again before you answer.',
    );
  }

  const signature = { note: command.note, decidedBy: sent.issuedBy };
  if (command.decision === 'deny') {
    await refuse(sql, job, approval, { status: 'denied', ...signature });
    return APPLIED;
  }
  if (!approval.callId)
    return rejected(
      'budget_not_raised',
      'a spent budget is settled by raising it. Send update_budget with a new total.',
    );

  const call = await getCall(sql, approval.callId);
  let approved = { args: call.args, argsHash: call.argsHash };
  if (command.args && call.input && call.args) {
    const tool = await findTool(services, sql, job, call.tool);
    if (!tool || argsHash(tool, call.args) !== call.argsHash) {
      return rejected(
        'invalid_edit',
        `${call.tool} was changed or removed after this call was made. Deny it, and the model can ask again.`,
      );
    }
    const editable = approval.editable.filter((field) => tool.editable.includes(field));
    const edit = await editArguments({ ...tool, editable }, { input: call.input, args: call.args }, command.args);
    if ('problem' in edit) return rejected('invalid_edit', `${edit.problem}. The approval is still open.`);
    approved = { args: edit.args, argsHash: argsHash(tool, edit.args) };
  }

  const isEdit = approved.argsHash !== call.argsHash;
  const allowedRuns = approval.kind === 'unknown_outcome' ? call.runs + 1 : call.allowedRuns;
  await update(sql, 'calls', call, {
    ...approved,
    approvedHash: approved.argsHash,
    edited: call.edited || isEdit,
    allowedRuns,
  });
  await closeApproval(sql, job, approval, {
    status: 'approved',
    editedArgs: isEdit ? approved.args : null,
    ...signature,
  });
  return APPLIED;
}

/** Closes an approval as denied or expired, and tells the model, or ends the job if the question was its budget. */
export async function refuse(sql: Sql, job: JobRow, approval: ApprovalRow, decision: Decision): Promise<void> {
  await closeApproval(sql, job, approval, decision);
  if (!approval.callId) return beginEnding(sql, job, budgetSpent(job));
  const call = await getCall(sql, approval.callId);
  const result = knownResult(call, refusalOf(approval, job.capabilities.includes('respond_to_approval')));
  await settleCall(sql, job, call, withNote(result, approval.note ?? undefined));
}

function refusalOf({ kind, status, expiresAt }: ApprovalRow, hasApprovers: boolean): CallResult {
  const isExpired = status === 'expired';
  if (kind === 'unknown_outcome') {
    const answer =
      isExpired || !hasApprovers ? 'Nobody allowed it to run again.' : 'A person chose not to run it again.';
    return mayHaveRun(`It timed out or lost its worker. ${answer}`);
  }
  if (isExpired)
    return notRun(
      'expired',
      `nobody answered the request for approval before it expired at ${expiresAt.toISOString()}.`,
    );
  return notRun(
    'denied',
    hasApprovers
      ? 'a person denied this call.'
      : 'this call was denied, because it needs approval and this agent takes none.',
  );
}

export function budgetSpent(job: JobRow): Ending {
  const { limit = 'the budget is spent', isOwn = true } = findSpentLimit(job) ?? {};
  const error = isOwn
    ? { code: 'budget_spent', message: `${limit}. Raise the agent's budget, then retry the job.` }
    : { code: 'parent_budget_spent', message: `a parent job's ${limit}. This job goes on when that is raised.` };
  return { status: 'failed', error };
}

/** Whether a spent budget parks the job, or fails it. */
export function asksForBudget(services: Services, job: JobRow): boolean {
  return job.capabilities.includes('update_budget') && agentOf(services, job)?.definition.onBudgetSpent !== 'stop';
}
