// Takes in the interventions that reach a workflow as a signal or as an Update.
import { digest, foreignId } from '../../../core/kernel/base/ids.js';
import { isRecord } from '../../../core/kernel/base/json.js';
import { idOf, rejected, validateCommand } from '../../../core/kernel/jobs/interventions.js';
import {
  RECHECK,
  type BriefOutcome,
  type Received,
  type SignalDelivery,
  type UpdateDelivery,
} from '../../../core/kernel/jobs/protocol.js';
import {
  findIntervention,
  insertIntervention,
  outcomeOf,
  pendingInterventions,
  recordVerdict,
} from '../../../store/kernel/jobs/interventions.js';
import { addresseeOf, readInterventionState, type JobRow } from '../../../store/kernel/jobs/jobs.js';
import { agentOf } from '../agents/lookup.js';
import { findWithdrawals, withdraw } from '../approvals/withdrawals.js';
import { currentRun, withCurrentJob, type AtHead, type WithFacts } from '../base/current-job.js';
import type { Services } from '../base/services.js';
import { applyIntervention } from './interventions.js';

type Step<Delivery> = AtHead & { turn: number; delivery: Delivery };
type SignalResult = WithFacts<{ outcome: BriefOutcome; detail?: string }>;

export function applySignal(services: Services, step: Step<SignalDelivery>): Promise<SignalResult> {
  const { jobId, runId } = currentRun();
  const { delivery } = step;
  return apply(services, step, `signal_${runId}_${delivery.nth}`, () => services.signalTime(jobId, runId, delivery));
}

export function applyUpdate(services: Services, step: Step<UpdateDelivery>): Promise<SignalResult> {
  const { updateId, acceptedAt } = step.delivery;
  const ref = `update_${currentRun().runId}_${digest(updateId).slice(0, 16)}`;
  return apply(services, step, ref, async () => new Date(acceptedAt));
}

/**
 * Applies or refuses one command. Its effect, its outcome and its audit record commit together. `newRef` and `timeOf` are for
 * a command that was sent by hand, and not as a reference to one that is stored already.
 */
async function apply(
  services: Services,
  { head, turn: workflowTurn, delivery }: Step<Received>,
  newRef: string,
  timeOf: () => Promise<Date>,
): Promise<SignalResult> {
  const { jobId } = currentRun();
  const { payload, unreadable } = delivery;
  if (isRecord(payload) && payload.kind === RECHECK) return recheck(services, head);
  const ownRef = isRecord(payload) ? foreignId.safeParse(payload.ref).data : undefined;
  const stored = ownRef && (await findIntervention(services.db, jobId, ownRef));
  const ref = stored ? stored.ref : newRef;
  const receivedAt = stored ? stored.receivedAt : await timeOf();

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
    const { detail, ...outcome } = outcomeOf(sent);
    const isSafe = !stored && detail !== undefined && detail === detailAboutPayload(delivery, job, turn);
    return { outcome, detail: isSafe ? detail : undefined, facts: await readInterventionState(sql, job) };
  });
}

/**
 * What is wrong with the payload or its target, if anything. Only this detail may go into Temporal's history, which has the
 * payload already. The detail of any other refusal may quote the job's content.
 */
function detailAboutPayload({ payload, unreadable }: Received, job: JobRow, turn: number): string | undefined {
  if (unreadable) return unreadable;
  const checked = validateCommand(payload, { ...addresseeOf(job), turn }, true);
  return 'command' in checked ? undefined : checked.detail;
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
