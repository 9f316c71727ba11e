import type { RetiredAgent } from '../../core/data/retired-agents.js';
import { LongwatchError } from '../../core/kernel/base/errors.js';
import type { Page } from '../../core/kernel/base/pages.js';
import { shorten } from '../../core/kernel/base/text.js';
import * as store from '../../store/kernel/agents/agents.js';
import { transact } from '../../store/kernel/base/transactions.js';
import { requireAdmin } from '../kernel/access/roles.js';
import type { Caller } from '../kernel/base/backend.js';

export interface RetiredAgentClient {
  /** The agents that have left the config, and whose settings and state are kept. */
  listRetiredAgents(): Promise<Page<RetiredAgent>>;
  /** Deletes a retired agent's settings and its users' state. Its jobs, notes and releases stay. */
  deleteRetiredAgent(id: string): Promise<RetiredAgent>;
}

export async function listRetiredAgents(caller: Caller): Promise<Page<RetiredAgent>> {
  requireAdmin(caller, 'list retired agents');
  const items = (await store.listRetiredAgents(caller.backend.db)).map(({ id, taskQueue, info, retiredAt }) => ({
    id,
    installation: taskQueue,
    description: info.description,
    retiredAt: retiredAt.toISOString(),
  }));
  return { items, next: null };
}

export async function deleteRetiredAgent(caller: Caller, id: string): Promise<RetiredAgent> {
  requireAdmin(caller, 'delete retired agents');
  const agent = (await listRetiredAgents(caller)).items.find((each) => each.id === id);
  const deleted =
    agent &&
    (await transact(caller.backend.db, (sql) => store.deleteAgents(sql, sql`id = ${id} and retired_at is not null`)));
  if (agent && deleted) return agent;
  const remedy = 'An agent is retired once no live config has it. `longwatch agents retired` lists those.';
  throw new LongwatchError('unknown_agent', `there is no retired agent ${shorten(String(id), 100)}. ${remedy}`);
}
