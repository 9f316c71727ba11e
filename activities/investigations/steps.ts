// The activities of the decision loop, in the order of a cycle. Each first checks that the stored investigation is at its
// phase, because an earlier try of the workflow task may have committed it, and later steps too.
import { applyDecision, examine, propose, reason } from '../../core/investigations/machine.js';
import type { Draft } from '../../core/investigations/drafts.js';
import type { Decision, Drafted, StepResult } from '../../core/investigations/protocol.js';
import { spentLimit } from '../../core/kernel/jobs/budgets.js';
import type { CallRef } from '../../core/kernel/jobs/protocol.js';
import { saveStepDraft, type InvestigationRow } from '../../store/investigations/investigations.js';
import { getCall } from '../../store/kernel/calls/calls.js';
import { failLimitOwner } from '../../store/kernel/jobs/endings.js';
import type { JobRow } from '../../store/kernel/jobs/jobs.js';
import type { Services } from '../kernel/base/services.js';
import { findTurnObjection } from '../kernel/turns/admission.js';
import { inputFrom, issueCall } from './calls.js';
import { loadPlanningContext, type Investigation } from './planning-context.js';
import { commit, requireUserCode, runStep, StepFailure } from './step.js';

export function loadInvestigation(services: Services): Promise<StepResult> {
  return runStep<never>(services, async () => undefined);
}

export function weighEvidence(services: Services) {
  return runStep(services, async (investigation, { state, given }) => {
    if (state.phase !== 'ready') return undefined;
    return drafted(investigation, reason(investigation.playbook, state, given ?? [], Date.now()));
  });
}

export function planNextAction(services: Services, input: { draft: string }) {
  return runStep(services, async (investigation, row) => {
    const draft = draftOf(row, input.draft);
    if (draft?.kind !== 'reasoned') return undefined;
    const context = await planningContextOf(investigation, row);
    return drafted(investigation, propose(investigation.playbook, row.state, draft, context));
  });
}

/** Applies the workflow's decision to the draft that it was made on, and logs the receipt. */
export function recordDecision(services: Services, input: { draft: string; decision: Decision }): Promise<StepResult> {
  const { decision } = input;
  return runStep<never>(services, async (investigation, row) => {
    const draft = draftOf(row, input.draft);
    if (!draft || draft.kind === 'reasoned') return undefined;
    if (decision.next === 'execute' || decision.next === 'probe') requireUserCode(investigation.sql, '{args,wait}');
    await commit(investigation, applyDecision(investigation.playbook, row.state, draft, decision));
    return undefined;
  });
}

type Issued = { call: CallRef } | { isBudgetSpent: true };

/** Makes the job's call for the action, probe or review that is due. */
export function issueDueCall(services: Services): Promise<StepResult<Issued>> {
  return runStep<Issued>(services, async (investigation, { state, command, callId }) => {
    const { sql, job } = investigation;
    if (callId || !command || !('action' in command)) return undefined;
    // An action that has run is always verified, even if the job is out of time.
    if (command.type !== 'collect_active_evidence') {
      const timeout = findTurnObjection(services, job);
      if (timeout) {
        await failLimitOwner(sql, job, job.ancestors[0] ?? job, timeout);
        return undefined;
      }
      if (isOutOfTime(job)) return { isBudgetSpent: true };
    }
    requireUserCode(sql, 'input');
    return { call: await issueCall(investigation, state, command) };
  });
}

export function verifyResult(services: Services) {
  return runStep(services, async (investigation, row) => {
    const { sql, playbook } = investigation;
    const call = row.callId ? await getCall(sql, row.callId) : undefined;
    if (!call?.result) return undefined;
    requireUserCode(sql, '{observe,suppress}');
    const input = await inputFrom(investigation, row.state, call, call.result, services.lifecycle);
    return drafted(investigation, examine(playbook, row.state, input, await planningContextOf(investigation, row)));
  });
}

async function drafted<Summary>(
  { sql, job }: Investigation,
  { draft, summary }: { draft: Draft; summary: Summary },
): Promise<Drafted<Summary>> {
  return { ...summary, draft: await saveStepDraft(sql, job, draft) };
}

function draftOf({ draft }: InvestigationRow, id: string): Draft | undefined {
  return draft?.id === id ? draft : undefined;
}

async function planningContextOf(investigation: Investigation, { state }: InvestigationRow) {
  const context = await loadPlanningContext(investigation, state.subject);
  if ('code' in context) throw new StepFailure(context);
  return context;
}

/** Only working time is checked, since an action uses no turns or tokens. A sub-agent's are counted as it uses them. */
function isOutOfTime(job: JobRow): boolean {
  return [job, ...job.ancestors].some((each) => spentLimit({ maxWorkTime: each.budget.maxWorkTime }, each));
}
