import { RECHECK } from '../../../core/kernel/calls/approvals.js';
import { findUnpriced } from '../../../core/kernel/agents/config.js';
import { foreignId } from '../../../core/kernel/base/ids.js';
import {
  APPLIED,
  budgetOf,
  idOf,
  rejected,
  validateCommand,
  type Command,
  type InterventionKind,
  type Verdict,
} from '../../../core/kernel/jobs/interventions.js';
import { isRecord } from '../../../core/kernel/base/json.js';
import type { BriefOutcome, SignalDelivery, InterventionState } from '../../../core/kernel/jobs/protocol.js';
import { findSpentLimit } from '../../../store/kernel/jobs/budgets.js';
import { closeApproval, listPendingApprovals } from '../../../store/kernel/calls/approvals.js';
import type { Sql } from '../../../store/kernel/base/database.js';
import { beginEnding, cancellation } from '../../../store/kernel/jobs/endings.js';
import {
  findInterventionById,
  findIntervention,
  insertIntervention,
  outcomeOf,
  pendingInterventions,
  queueMessage,
  recordVerdict,
  refuseIfTooMuchUnread,
  refuseReuse,
  type InterventionRow,
} from '../../../store/kernel/jobs/interventions.js';
import { addresseeOf, readInterventionState, isPaused, type JobRow } from '../../../store/kernel/jobs/jobs.js';
import { refreshStatus } from '../../../store/kernel/jobs/parks.js';
import { update } from '../../../store/kernel/base/update.js';
import { agentOf } from '../agents/lookup.js';
import { applyAnswer } from '../approvals/answers.js';
import { currentRun, withCurrentJob, type AtHead, type WithFacts } from '../base/current-job.js';
import { asksForBudget } from '../approvals/refusals.js';
import type { Services } from '../base/services.js';
import { interruptSubAgents } from '../calls/sub-agents.js';
import { findWithdrawals, withdraw } from '../approvals/withdrawals.js';

type SignalResult = { outcome: BriefOutcome; facts: InterventionState };

/** Applies or refuses one signal. Its effect, its outcome and its audit record commit together. */
export async function applySignal(
  services: Services,
  { head, turn: workflowTurn, delivery }: { head: string | null; turn: number; delivery: SignalDelivery },
): Promise<SignalResult> {
  const { jobId, runId } = currentRun();
  const { nth, payload, unreadable } = delivery;
  if (isRecord(payload) && payload.kind === RECHECK) return recheck(services, head);
  const ownRef = isRecord(payload) ? foreignId.safeParse(payload.ref).data : undefined;
  const stored = ownRef && (await findIntervention(services.db, jobId, ownRef));
  const ref = stored ? stored.ref : `signal_${runId}_${nth}`;
  const receivedAt = stored ? stored.receivedAt : await services.signalTime(jobId, runId, delivery);

  return withCurrentJob(services, head, async (sql, job) => {
    const turn = currentTurn(services, job, workflowTurn);
    const issuedBy = isRecord(payload) && typeof payload.issuedBy === 'string' ? payload.issuedBy : null;
    const signalled = { ref, id: idOf(payload) ?? ref, payload, issuedBy, via: 'temporal', receivedAt } as const;
    const sent = (await findIntervention(sql, jobId, ref)) ?? (await insertIntervention(sql, job, signalled));
    // Apply commands that were stored earlier first, even if their signals are late or were never sent.
    for await (const earlier of sent.verdict ? [] : pendingInterventions(sql, jobId)) {
      if (earlier.ref === sent.ref) break;
      if (earlier.receivedAt <= sent.receivedAt) await applyIntervention(services, sql, job, earlier, turn);
    }
    if (!sent.verdict && unreadable) await recordVerdict(sql, job, sent, rejected('malformed', unreadable));
    if (!sent.verdict) await applyIntervention(services, sql, job, sent, turn);
    const { detail: _content, ...outcome } = outcomeOf(sent);
    return { outcome, facts: await readInterventionState(sql, job) };
  });
}

/** The turn under way, or the last one. The workflow does not know how far an activity with several turns has come. */
function currentTurn(services: Services, job: JobRow, workflowTurn: number): number {
  const { turnsPerActivity = 1 } = agentOf(services, job)?.definition ?? {};
  return Math.max(workflowTurn, job.turns, turnsPerActivity > 1 ? job.reservedTurn : 0);
}

/** Handles the signal that a worker sends after a deploy. It is not a user's command, so only its withdrawals are logged. */
function recheck(services: Services, head: string | null): Promise<SignalResult> {
  return withCurrentJob(services, head, async (sql, job) => {
    for (const withdrawal of job.ending ? [] : await findWithdrawals(services, sql, job))
      await withdraw(services, sql, job, withdrawal);
    return { outcome: { id: RECHECK, outcome: 'applied' }, facts: await readInterventionState(sql, job) };
  });
}

/** Handles a cancel made in Temporal itself. It works even if the agent lacks the `cancel` capability. */
export async function cancelFromTemporal(services: Services, { head }: AtHead): Promise<WithFacts> {
  const ref = `cancel_${currentRun().runId}`;
  return withCurrentJob(services, head, async (sql, job) => {
    if (!job.ending) {
      const payload = { kind: 'cancel', reason: 'Cancelled in Temporal.' } as const;
      const sent = await insertIntervention(sql, job, { ref, id: ref, payload, issuedBy: null, via: 'temporal' });
      await recordVerdict(sql, job, sent, await cancel(sql, job, payload));
    }
    return { facts: await readInterventionState(sql, job) };
  });
}

export async function applyIntervention(
  services: Services,
  sql: Sql,
  job: JobRow,
  sent: InterventionRow,
  turn: number,
): Promise<void> {
  const earlier = await findInterventionById(sql, job.id, sent.id);
  if (earlier?.verdict?.outcome === 'applied') {
    const refusal = refuseReuse(earlier, sent.payload);
    return recordVerdict(sql, job, sent, refusal ?? APPLIED, !refusal);
  }
  const validated = validateCommand(sent.payload, { ...addresseeOf(job), turn }, sent.via === 'temporal');
  const verdict =
    'command' in validated
      ? await applyCommand(services, sql, job, { command: validated.command, sent, turn })
      : validated;
  await recordVerdict(sql, job, sent, verdict);
}

interface ValidCommand<Kind = InterventionKind> {
  command: Command<Kind>;
  sent: InterventionRow;
  turn: number;
}

async function applyCommand(services: Services, sql: Sql, job: JobRow, valid: ValidCommand): Promise<Verdict> {
  const { command, sent, turn } = valid;
  switch (command.kind) {
    case 'respond_to_approval':
      return applyAnswer(services, sql, job, { command, sent });
    case 'cancel':
      return cancel(sql, job, command);
    case 'inject_message':
      return injectMessage(services, sql, job, { command, sent, turn });
    case 'pause_resume':
      await update(sql, 'jobs', job, { paused: command.paused });
      await refreshStatus(sql, job);
      return isPaused(job) === command.paused
        ? APPLIED
        : { ...APPLIED, detail: 'the job stays paused while its parent is.' };
    case 'update_budget':
      if (command.maxCostUsd !== undefined && findUnpriced(services.config.agents, job.agent)) {
        return rejected(
          'no_price',
          "a model that this job uses has no known price, so a cost cap cannot be enforced. Add it to the config's prices.",
        );
      }
      return updateBudget(sql, job, { command, sent, turn });
  }
}

async function injectMessage(
  services: Services,
  sql: Sql,
  job: JobRow,
  { command, sent, turn }: ValidCommand<'inject_message'>,
): Promise<Verdict> {
  const interrupts = command.priority === 'interrupt';
  // An interrupt replaces the running turn. Any other message needs one more turn after it.
  const turnsBefore = (interrupts ? job.turns : Math.max(job.turns, turn)) + job.subTurns;
  if (turnsBefore >= (job.budget.maxTurns ?? Infinity) && !asksForBudget(services, job)) {
    return rejected('budget_spent', 'the job has no turn left in which to read it. Raise maxTurns first.');
  }
  const refusal = await refuseIfTooMuchUnread(sql, job);
  if (refusal) return refusal;
  await queueMessage(sql, job, sent, interrupts);
  const spared = interrupts ? await interruptSubAgents(sql, job) : [];
  return spared.length === 0
    ? APPLIED
    : { ...APPLIED, detail: `it is read after ${spared.join(', ')} ends, which has a pending or given approval.` };
}

async function cancel(sql: Sql, job: JobRow, { reason }: Command<'cancel'>): Promise<Verdict> {
  await beginEnding(sql, job, cancellation(reason || 'No reason was given.'));
  return APPLIED;
}

async function updateBudget(sql: Sql, job: JobRow, { command, sent }: ValidCommand<'update_budget'>): Promise<Verdict> {
  await update(sql, 'jobs', job, { budget: { ...job.budget, ...budgetOf(command) } });
  const asked = (await listPendingApprovals(sql, job.id)).find(({ kind }) => kind === 'budget');
  const spent = findSpentLimit(job);
  if (asked && spent?.isOwn) return notEnough('budget_spent', `the job is still waiting: ${spent.limit}.`);
  if (asked && sent.receivedAt > asked.expiresAt)
    return notEnough('expired', 'it came after the approval expired, so the job fails. Retry it.');
  if (asked) await closeApproval(sql, job, asked, { status: 'approved', decidedBy: sent.issuedBy });
  if (!spent) return APPLIED;
  const whose = spent.isOwn ? '' : "a parent job's ";
  return notEnough('budget_spent', `the job cannot take another turn: ${whose}${spent.limit}.`);
}

/** The new totals are stored, because lowering a limit is allowed. The code says that the job cannot go on with them. */
function notEnough(code: string, detail: string): Verdict {
  return { ...APPLIED, code, detail };
}
