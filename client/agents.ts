import type { AgentInfo } from '../core/agents.js';
import { LongwatchError } from '../core/errors.js';
import type { Page } from '../core/pages.js';
import { scheduleId } from '../core/schedules.js';
import { shorten } from '../core/text.js';
import * as store from '../store/agents.js';
import { askTemporal, type Caller } from './backend.js';
import { requireAdmin } from './users.js';

export async function listAgents({ backend }: Caller): Promise<Page<AgentInfo>> {
  return { items: (await store.listAgents(backend.db)).map(({ info }) => info), next: null };
}

export async function requireAgent({ backend }: Caller, id: string): Promise<store.AgentRow> {
  const agents = await store.listAgents(backend.db);
  const agent = agents.find((known) => known.id === id);
  if (agent) return agent;
  const remedy =
    agents.length > 0
      ? `Choose from ${agents.map((known) => known.id).join(', ')}.`
      : 'Start a worker, which publishes its agents.';
  throw new LongwatchError('unknown_agent', `there is no agent ${shorten(String(id), 100)}. ${remedy}`);
}

/** Fires the agent's Schedule now. That ignores due times, never `hasWork`. */
export async function triggerAgent(caller: Caller, id: string): Promise<{ triggered: true }> {
  requireAdmin(caller, 'trigger a schedule');
  const { info, taskQueue } = await requireAgent(caller, id);
  if (!info.schedule)
    throw new LongwatchError('not_scheduled', `${id} has no schedule. Start a job with \`longwatch run ${id}\`.`);
  await askTemporal(caller.backend, ({ schedule }) =>
    schedule.getHandle(scheduleId(taskQueue, id)).trigger('BUFFER_ONE'),
  );
  return { triggered: true };
}
