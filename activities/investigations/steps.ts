import { spentLimit } from '../../core/kernel/jobs/budgets.js';
import { InvestigationError } from '../../core/investigations/state.js';
import { labelsFor } from '../../core/investigations/labels.js';
import { advance } from '../../core/investigations/machine.js';
import type { Report, Stop } from '../../core/investigations/receipts.js';
import { reportOn } from '../../core/investigations/reports.js';
import type { Input, State, Transition } from '../../core/investigations/state.js';
import type { JobError } from '../../core/kernel/jobs/jobs.js';
import type { Json } from '../../core/kernel/base/json.js';
import type { StepResult } from '../../core/investigations/protocol.js';
import { getCall, listFailedTools } from '../../store/kernel/calls/calls.js';
import type { Sql } from '../../store/kernel/base/database.js';
import { saveDraft } from '../../store/kernel/jobs/drafts.js';
import { beginEnding, failLimitOwner } from '../../store/kernel/jobs/endings.js';
import { recordLesson } from '../../store/investigations/experience.js';
import {
  findInvestigation,
  recordTransition,
  type InvestigationRow,
} from '../../store/investigations/investigations.js';
import { readInterventionState, isPaused, type JobRow } from '../../store/kernel/jobs/jobs.js';
import { appendLog } from '../../store/kernel/jobs/log.js';
import { appendEntry } from '../../store/kernel/turns/transcript.js';
import { getUser } from '../../store/kernel/access/users.js';
import { HandOver, isOutdated, mustWaitForWorker } from '../kernel/agents/hand-over.js';
import { agentOf } from '../kernel/agents/lookup.js';
import { findTurnObjection } from '../kernel/turns/admission.js';
import { readProgress } from '../kernel/jobs/jobs.js';
import { withCurrentJob } from '../kernel/base/current-job.js';
import { policyOf } from '../kernel/access/policy.js';
import type { Services } from '../kernel/base/services.js';
import { admitUserCode } from '../kernel/user-code/in-transaction.js';
import { inputFrom, issueCall } from './calls.js';
import { playbookFailed } from './opening.js';
import { loadPlanningContext, withSettings, type Investigation } from './planning-context.js';

/** The playbook's functions that a step may call. They run in one transaction, so their tries are counted together. */
const STEP_CODE = '{args,input,observe,suppress,summarize}';

type StepWait = Pick<StepResult, 'waitMs' | 'isBudgetSpent'> | void;

const WAIT_FOR_WORKER: StepWait = { waitMs: 2000 };

/**
 * Advances the investigation to its next call, wait or end, in one transaction. It returns the job's state, not what
 * changed, so a retry finds the call that the first try made and does not make another.
 */
export function stepInvestigation(services: Services): Promise<StepResult> {
  return withCurrentJob(services, null, async (sql, job) => {
    const isOver = job.endedAt !== null || (await readProgress(sql, job)).answered;
    const wait = isOver ? undefined : await step(services, sql, job);
    return { ...wait, place: await readProgress(sql, job), facts: await readInterventionState(sql, job) };
  });
}

async function step(services: Services, sql: Sql, job: JobRow): Promise<StepWait> {
  const agent = agentOf(services, job);
  // This step is in the job's queue, so the workflow does the waiting, and can take a cancel meanwhile.
  if (!agent?.playbook)
    return (await isParked(sql, job)) || !(await mustWaitForWorker(services, sql, job)) ? undefined : WAIT_FOR_WORKER;
  if (!job.ending && (await isOutdated(services, sql, job))) throw new HandOver();
  let row = await findInvestigation(sql, job.id);
  if (!row) return;
  const user = await getUser(sql, job.userId);
  const policy = await policyOf(services, sql, job, user.role);
  const playbook = await withSettings(sql, job, agent, agent.playbook);
  const investigation: Investigation = { sql, job, agent, playbook, user, policy };
  if (job.ending?.status === 'cancelled' && !row.state.stop)
    await applyInput(investigation, row.state, { type: 'cancel' });
  const block = job.ending || isPaused(job) ? undefined : admitUserCode(sql, STEP_CODE);
  if (block)
    return fail(investigation, { code: 'playbook_failed', message: `${block.message}. Fix it, then retry the job.` });

  while (row && !job.ending && !isPaused(job)) {
    const { state, command, callId, notBefore, given }: InvestigationRow = row;
    if (state.stop) return report(investigation, state, state.stop);
    if (callId) {
      const input = await inputFrom(investigation, state, await getCall(sql, callId), services.lifecycle);
      row = input && (await applyInput(investigation, state, input));
      continue;
    }
    const waitMs = (notBefore?.getTime() ?? 0) - Date.now();
    if (waitMs > 0) return { waitMs };
    if (!command || !('action' in command)) {
      row = await applyInput(investigation, state, { type: 'plan', observations: given ?? [] });
      continue;
    }
    // An action that has run is always verified, even if the job is out of time.
    if (command.type === 'collect_active_evidence') return issueCall(investigation, state, command);
    const timeout = findTurnObjection(services, job);
    if (timeout) return failLimitOwner(sql, job, job.ancestors[0] ?? job, timeout);
    return isOutOfTime(job) ? { isBudgetSpent: true } : issueCall(investigation, state, command);
  }
}

async function isParked(sql: Sql, job: JobRow): Promise<boolean> {
  const { paused, pending } = await readInterventionState(sql, job);
  return paused || pending.length > 0;
}

/** Only working time is checked, since an action uses no turns or tokens. A sub-agent's are counted as it uses them. */
function isOutOfTime(job: JobRow): boolean {
  return [job, ...job.ancestors].some((each) => spentLimit({ maxWorkTime: each.budget.maxWorkTime }, each));
}

/** Advances the state machine by one input and stores the result. Returns undefined if that failed the job. */
async function applyInput(
  investigation: Investigation,
  state: State,
  input: Input,
): Promise<InvestigationRow | undefined> {
  const { sql, job, playbook } = investigation;
  const context =
    input.type === 'cancel'
      ? { now: Date.now(), denied: [], suppressed: [], experience: new Map() }
      : await loadPlanningContext(investigation, state.subject);
  if ('code' in context) return fail(investigation, context);
  const { now } = context;
  const record = (transition: Transition) =>
    recordTransition(sql, job, transition, labelsFor(playbook, state.subject, transition.receipt), now);
  try {
    const transition = advance(playbook, state, input, context);
    const { lesson } = transition;
    if (lesson && playbook.memory)
      await recordLesson(sql, job, { subject: state.subject, memory: playbook.memory, lesson, now });
    return await record(transition);
  } catch (error) {
    if (!(error instanceof InvestigationError)) throw error;
    if (error.committed) await record(error.committed);
    const remedy =
      error.code === 'planning_failed'
        ? 'Fix it, then retry the job.'
        : 'Put the playbook back as it was and retry the job, or start a new one.';
    return fail(investigation, { code: error.code, message: `${error.message}. ${remedy}` });
  }
}

async function fail({ sql, job }: Pick<Investigation, 'sql' | 'job'>, error: JobError): Promise<undefined> {
  await beginEnding(sql, job, { status: 'failed', error });
  return undefined;
}

/** Stores the report as the job's final answer, so that the job ends and is concluded like any other. */
async function report(investigation: Investigation, state: State, stop: Stop): Promise<void> {
  const { sql, job, playbook } = investigation;
  let output: Report;
  try {
    output = reportOn(playbook, state, stop);
  } catch (error) {
    return fail(investigation, playbookFailed('summarize', error));
  }
  if (job.eventCount > 0 && stop === 'no_eligible_action') {
    const failed = await listFailedTools(sql, job);
    if (failed.some((action) => output.actions[action] === 'blocked')) await saveDraft(sql, job, { isUndecided: true });
  }
  const text = output.summary;
  await appendEntry(sql, job, {
    v: 1,
    role: 'assistant',
    parts: [{ type: 'text', text }],
    output: output as object as Json,
  });
  await appendLog(sql, job, { type: 'message', role: 'assistant', text });
}
