import type { ReadyAgent } from '../../../core/kernel/agents/config.js';
import type { AgentContext, JobContext } from '../../../core/kernel/agents/contexts.js';
import { render } from '../../../core/releases/templates.js';
import type { User } from '../../../core/kernel/access/users.js';
import { within } from '../../../core/kernel/base/timeouts.js';
import type { Sql } from '../../../store/kernel/base/database.js';
import { listClaimedEvents } from '../../../store/events/events.js';
import type { JobRow } from '../../../store/kernel/jobs/jobs.js';
import { loadState } from '../../../store/passes/states.js';
import { update } from '../../../store/kernel/base/update.js';
import { getUser } from '../../../store/kernel/access/users.js';
import type { Basics } from '../base/basics.js';
import { notesFor } from '../../notes/index.js';
import { loadRelease } from '../../releases/load.js';

const HOOK_MS = 60_000;
const HOOK_TRIES = 3;

/** Call it before a hook runs, with `isOver` once its result is in hand. */
export async function countHookTry(sql: Sql, job: JobRow, { isOver = false } = {}): Promise<void> {
  await update(sql, 'jobs', job, { hookTries: isOver ? 0 : job.hookTries + 1 });
}

/** Runs an agent's `prompt` or `conclude`. One that blocks or kills its worker is not handed from worker to worker for ever. */
export async function runHook<T>(job: JobRow, hook: () => T | PromiseLike<T>): Promise<T> {
  if (job.hookTries > HOOK_TRIES) throw new Error(`it blocked or lost its worker ${HOOK_TRIES} times`);
  return within(HOOK_MS, hook);
}

export function agentContext(basics: Basics, { info, model }: ReadyAgent, user: User): AgentContext {
  return {
    user,
    notes: notesFor(basics, user.id),
    hasModel: model !== undefined,
    loadState: () => loadState(basics.db, info.id, user.id),
  };
}

export async function jobContext(basics: Basics, agent: ReadyAgent, job: JobRow): Promise<JobContext> {
  const events = job.eventCount > 0 ? await listClaimedEvents(basics.db, job.id) : [];
  const releases = [await loadRelease(basics.db, agent, job.releaseId), agent.release];
  return {
    ...agentContext(basics, agent, await getUser(basics.db, job.userId)),
    jobId: job.id,
    events,
    render: (template, values) => render(releases, template, values),
  };
}
