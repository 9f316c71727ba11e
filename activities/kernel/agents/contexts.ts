import type { ReadyAgent } from '../../../core/kernel/agents/config.js';
import type { AgentContext, JobContext } from '../../../core/kernel/agents/contexts.js';
import type { ToolContext } from '../../../core/kernel/agents/definitions.js';
import type { User } from '../../../core/kernel/access/users.js';
import type { Sql } from '../../../store/kernel/base/database.js';
import type { JobRow } from '../../../store/kernel/jobs/jobs.js';
import { getUser } from '../../../store/kernel/access/users.js';
import type { Services } from '../base/services.js';
import type { UserCode } from '../user-code/names.js';
import { runUserCode, type Outcome } from '../user-code/run.js';
import { agentOf } from './lookup.js';

const HOOK_MS = 60_000;

/** Runs a function such as an agent's `prompt` or `conclude`. Throws at shutdown, so that another worker retries. */
export async function runHook<T>(
  services: Services,
  code: UserCode,
  hook: () => T | PromiseLike<T>,
): Promise<Outcome<T>> {
  const outcome = await runUserCode(services, code, { timeoutMs: HOOK_MS }, hook);
  if (outcome.status === 'stopped') services.shutdown.throwIfAborted();
  return outcome;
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

/** What features add to the context of a tool's functions, and of an `approver`. `callId` is that of a stored call. */
export async function addedCallContext(
  services: Services,
  sql: Sql,
  job: JobRow,
  callId?: string,
): Promise<Partial<ToolContext>> {
  const agent = agentOf(services, job);
  const added: Partial<ToolContext> = {};
  if (!agent) return added;
  for (const { prompts } of services.features)
    Object.assign(added, await prompts?.callContext?.(sql, agent, job, callId));
  return added;
}
