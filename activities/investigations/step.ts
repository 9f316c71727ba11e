// What all the steps of the decision loop share: the job's lock, the checks before any work, and the result's shape.
import { labelsFor } from '../../core/investigations/labels.js';
import { cancel } from '../../core/investigations/machine.js';
import type { DueCall, Position, StepResult } from '../../core/investigations/protocol.js';
import { InvestigationError, type State, type Transition } from '../../core/investigations/state.js';
import type { JobError } from '../../core/kernel/jobs/jobs.js';
import { recordLesson } from '../../store/investigations/experience.js';
import {
  findInvestigation,
  recordTransition,
  type InvestigationRow,
} from '../../store/investigations/investigations.js';
import { getUser } from '../../store/kernel/access/users.js';
import type { Sql } from '../../store/kernel/base/database.js';
import { beginEnding } from '../../store/kernel/jobs/endings.js';
import { isPaused, readInterventionState, type JobRow } from '../../store/kernel/jobs/jobs.js';
import { policyOf } from '../kernel/access/policy.js';
import { HandOver, isOutdated, mustWaitForWorker } from '../kernel/agents/hand-over.js';
import { agentOf } from '../kernel/agents/lookup.js';
import { withCurrentJob } from '../kernel/base/current-job.js';
import type { Services } from '../kernel/base/services.js';
import { readProgress } from '../kernel/jobs/jobs.js';
import { admitUserCode } from '../kernel/user-code/in-transaction.js';
import { withSettings, type Investigation } from './planning-context.js';

export const WORKER_POLL_MS = 2000;

type Work<Answer> = (investigation: Investigation, row: InvestigationRow) => Promise<Answer | undefined>;

/** Fails the job. The step's earlier writes are kept. */
export class StepFailure extends Error {
  constructor(readonly error: JobError) {
    super(error.message);
  }
}

/** Runs `work` in one transaction, unless the job is paused, ending or waiting. Returns where the investigation then stands. */
export function runStep<Answer>(services: Services, work: Work<Answer>): Promise<StepResult<Answer>> {
  return withCurrentJob(services, null, async (sql, job) => {
    const lacksWorker = !job.endedAt && (await waitsForWorker(services, sql, job));
    const answer = job.endedAt ? undefined : await runIfReady(services, sql, job, work);
    const position = positionOf(await findInvestigation(sql, job.id));
    if (lacksWorker) Object.assign(position, { waitMs: WORKER_POLL_MS, lacksWorker });
    return { answer, position, place: await readProgress(sql, job), facts: await readInterventionState(sql, job) };
  });
}

/** A step is in the job's queue, so it is the workflow that waits for a worker. It can then take a cancel meanwhile. */
async function waitsForWorker(services: Services, sql: Sql, job: JobRow): Promise<boolean> {
  if (agentOf(services, job)?.playbook) return false;
  const { paused, pending } = await readInterventionState(sql, job);
  return !paused && pending.length === 0 && mustWaitForWorker(services, sql, job);
}

async function runIfReady<Answer>(services: Services, sql: Sql, job: JobRow, work: Work<Answer>) {
  const agent = agentOf(services, job);
  if (!agent?.playbook) return undefined;
  if (!job.ending && (await isOutdated(services, sql, job))) throw new HandOver();
  const row = await findInvestigation(sql, job.id);
  if (!row) return undefined;
  const user = await getUser(sql, job.userId);
  const policy = await policyOf(services, sql, job, user.role);
  const playbook = await withSettings(sql, job, agent, agent.playbook);
  const investigation: Investigation = { sql, job, agent, playbook, user, policy };
  if (job.ending?.status === 'cancelled' && !row.state.stop) await commit(investigation, cancel(playbook, row.state));
  if (job.ending || isPaused(job) || waitMsOf(row)) return undefined;
  try {
    return await work(investigation, row);
  } catch (error) {
    if (!(error instanceof InvestigationError || error instanceof StepFailure)) throw error;
    if (error instanceof InvestigationError && error.committed) await commit(investigation, error.committed);
    await beginEnding(sql, job, { status: 'failed', error: toJobError(error) });
    return undefined;
  }
}

function toJobError(failure: InvestigationError | StepFailure): JobError {
  if (failure instanceof StepFailure) return failure.error;
  const remedy =
    failure.code === 'planning_failed'
      ? 'Fix it, then retry the job.'
      : 'Put the playbook back as it was and retry the job, or start a new one.';
  return { code: failure.code, message: `${failure.message}. ${remedy}` };
}

/**
 * Call it before the playbook's functions. It fails the job if they keep crashing workers. Crashes are counted by `name`, so
 * each step needs its own: with a shared name, a step that succeeds would reset the count of one that crashes.
 */
export function requireUserCode(sql: Sql, name: string): void {
  const block = admitUserCode(sql, name);
  if (block)
    throw new StepFailure({ code: 'playbook_failed', message: `${block.message}. Fix it, then retry the job.` });
}

/** Stores the next state with its receipt, and what experience has learnt. */
export async function commit({ sql, job, playbook }: Investigation, transition: Transition): Promise<void> {
  const { state, receipt, lesson } = transition;
  const { subject } = state;
  const now = Date.now();
  if (lesson && playbook.memory) await recordLesson(sql, job, { subject, memory: playbook.memory, lesson, now });
  await recordTransition(sql, job, transition, labelsFor(playbook, subject, receipt), now);
}

function waitMsOf({ notBefore }: InvestigationRow): number | undefined {
  const waitMs = (notBefore?.getTime() ?? 0) - Date.now();
  return waitMs > 0 ? waitMs : undefined;
}

function positionOf(row: InvestigationRow | undefined): Position {
  if (!row) return { confirmed: [] };
  const { state } = row;
  const confirmed = state.knowledge.verdicts.flatMap(({ hypothesis, verdict }) =>
    verdict === 'rejected' ? [] : hypothesis,
  );
  return { due: dueCallOf(state), waitMs: waitMsOf(row), stop: state.stop ?? undefined, confirmed };
}

function dueCallOf({ case: issued, review }: State): DueCall | undefined {
  if (review) return { action: review.action, kind: 'review' };
  if (issued?.probe) return { action: issued.probe, kind: 'probe', origin: 'probe' };
  return issued ? { action: issued.action, kind: 'action', origin: issued.origin } : undefined;
}
