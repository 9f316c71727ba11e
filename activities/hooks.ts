import type { ReadyAgent } from '../core/config.js';
import type { AgentContext, JobContext } from '../core/hooks.js';
import type { User } from '../core/users.js';
import { listClaimedEvents } from '../store/events.js';
import type { JobRow } from '../store/jobs.js';
import { loadState } from '../store/pass-states.js';
import { getUser } from '../store/users.js';
import type { Basics } from './basics.js';
import { notesFor } from './notes/index.js';

/** How long an agent's `prompt` or `conclude` may take. */
export const HOOK_MS = 60_000;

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
  return { ...agentContext(basics, agent, await getUser(basics.db, job.userId)), jobId: job.id, events };
}
