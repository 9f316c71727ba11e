import type { ReadyAgent } from '../../../core/kernel/agents/config.js';
import type { AgentContext, JobContext } from '../../../core/kernel/agents/contexts.js';
import type { User } from '../../../core/kernel/access/users.js';
import { within } from '../../../core/kernel/base/timeouts.js';
import type { Sql } from '../../../store/kernel/base/database.js';
import type { JobRow } from '../../../store/kernel/jobs/jobs.js';
import { update } from '../../../store/kernel/base/update.js';
import { getUser } from '../../../store/kernel/access/users.js';
import type { Services } from '../base/services.js';

const HOOK_MS = 60_000;
const HOOK_TRIES = 3;

/** Call this before a hook runs, and again with `isOver` once it has returned. */
export async function countHookTry(sql: Sql, job: JobRow, { isOver = false } = {}): Promise<void> {
  await update(sql, 'jobs', job, { hookTries: isOver ? 0 : job.hookTries + 1 });
}

/** Runs an agent's `prompt` or `conclude`. Tries are limited, so a hook that crashes workers is not retried for ever. */
export async function runHook<T>(job: JobRow, hook: () => T | PromiseLike<T>): Promise<T> {
  if (job.hookTries > HOOK_TRIES) throw new Error(`it blocked or lost its worker ${HOOK_TRIES} times`);
  return within(HOOK_MS, hook);
}

/** The first argument of an agent's own functions. Features add their fields to its type, and fill them in here. */
export function agentContext(services: Services, agent: ReadyAgent, user: User): AgentContext {
  const added = services.features.map(({ prompts }) => prompts?.agentContext?.(services, agent, user));
  return Object.assign({ user, hasModel: agent.model !== undefined }, ...added) as AgentContext;
}

export async function jobContext(services: Services, agent: ReadyAgent, job: JobRow): Promise<JobContext> {
  const context = { ...agentContext(services, agent, await getUser(services.db, job.userId)), jobId: job.id };
  for (const { prompts } of services.features)
    Object.assign(context, await prompts?.jobContext?.(services, agent, job));
  return context as JobContext;
}
