import type { ApprovalSubject } from '../../activities/kernel/approvals/requests.js';
import { remote } from './activities.js';
import { whileSuspended } from './environments.js';
import { enqueueStep, waitFor, whileBusy, type JobState } from './state.js';

/** Parks until a person answers or the deadline passes. A parked job is a timer in Temporal, and holds no worker. */
export function askPerson(state: JobState, question: ApprovalSubject): Promise<void> {
  return whileSuspended(state, () => park(state, question));
}

async function park(state: JobState, question: ApprovalSubject): Promise<boolean> {
  const { approval, consult } = await enqueueStep(
    state,
    (store) => store.openApproval({ head: state.head, question }),
    // Several sub-agents' calls can wait on one budget approval.
    ({ approval: opened }) =>
      opened && (state.approvals = [...state.approvals.filter(({ id }) => id !== opened.id), opened]),
  );
  if (!approval) return false;

  const { id, kind, tool, expiresAt } = approval;
  if (consult) consultApprover(state, id).catch((error: unknown) => state.fault.reject(error));
  const deadline = { until: Date.parse(expiresAt), summary: `Deadline for approval ${id} (${tool ?? kind})` };
  const inTime = await waitFor(state, () => !state.facts.pending.includes(id), deadline);
  // The expiry is queued after the signals that have arrived. An answer counts if it was received before the deadline.
  if (!inTime)
    await enqueueStep(
      state,
      (store) => store.expireApproval({ id, turn: state.turn }),
      () => state.commands++,
    );
  return true;
}

/** Runs the agent's `approver` function during the wait, so a person's answer or the deadline can still come first. */
async function consultApprover(state: JobState, id: string): Promise<void> {
  await whileBusy(state, remote('Ask the approver', state.heartbeatMs).consultApprover({ id }));
  if (state.facts.pending.includes(id))
    await enqueueStep(state, (store) => store.endConsultation({ id, turn: state.turn }));
}

/** Resumes the wait for a budget approval that an earlier run opened, so that it can expire even while the job is paused. */
export async function resumeBudgetWait(state: JobState): Promise<void> {
  if (!state.asksBudget) return;
  state.asksBudget = false;
  await askPerson(state, { kind: 'budget' });
}
