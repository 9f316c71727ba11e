import { LongwatchError } from '../../../core/kernel/base/errors.js';
import { name } from '../../../core/kernel/base/ids.js';
import { shorten } from '../../../core/kernel/base/text.js';
import { findAgent, listAgents, listRetiredAgents, type AgentRow } from '../../../store/kernel/agents/agents.js';
import type { Caller } from '../base/backend.js';

export async function requireAgent({ backend }: Caller, id: string): Promise<AgentRow> {
  const agent = name.safeParse(id).success && (await findAgent(backend.db, id));
  if (agent) return agent;
  const agents = await listAgents(backend.db);
  if ((await listRetiredAgents(backend.db)).some((retired) => retired.id === id))
    throw new LongwatchError('unknown_agent', `${id} is retired, because no live config has it. Deploy one that does.`);
  const remedy =
    agents.length > 0
      ? `Choose from ${agents.map((known) => known.id).join(', ')}.`
      : 'Start a worker, which publishes its agents.';
  throw new LongwatchError('unknown_agent', `there is no agent ${shorten(String(id), 100)}. ${remedy}`);
}
