import type { Backend } from '../../client/kernel/base/backend.js';
import { deleteSchedule, syncSchedule } from '../../client/passes/schedules.js';
import type { AgentInfo } from '../../core/kernel/agents/info.js';
import type { ReadyConfig } from '../../core/kernel/agents/config.js';
import { digest } from '../../core/kernel/base/ids.js';
import { hasPasses } from '../../core/passes/settings.js';
import {
  findAgent,
  listAgents,
  markSynced,
  publishAgent,
  removeAgent,
  type AgentRow,
} from '../../store/kernel/agents/agents.js';
import { deployRelease } from '../../store/releases/deploys.js';
import { listUsersWaiting } from '../../store/events/states.js';
import { routeUnrouted, wakeForEvents } from '../../store/events/events.js';
import { retimeAgent } from '../../store/passes/states.js';
import { publishPolicy } from '../../store/kernel/access/policies.js';
import { refuseIfJustRestored } from '../../store/data/restores.js';
import { saveToolSchemas } from '../../store/kernel/agents/tool-schemas.js';
import { transact } from '../../store/kernel/base/transactions.js';

/** Makes Postgres's list of agents and its policy, and Temporal's Schedules, say what the config says. */
export async function publish(backend: Backend, config: ReadyConfig, infos: AgentInfo[]): Promise<void> {
  const { db } = backend;
  await refuseIfJustRestored(db);
  await publishPolicy(db, config.name, config.policy);
  const earlier = await listAgents(db);
  // The published schemas too, before they are replaced: the build that published them may not have saved them.
  await saveToolSchemas(db, [
    ...[...earlier.map(({ info }) => info), ...infos].flatMap(({ tools }) => tools),
    ...[...config.agents.values()].flatMap(({ review }) => review ?? []),
  ]);
  for (const agent of earlier) {
    const isOurs = agent.taskQueue === config.name;
    if (isOurs === config.agents.has(agent.id)) continue;
    // It has left the config, or was another installation's. The Schedule goes first, so that a crash leaves none forgotten.
    if (isOurs) await deleteSchedule(backend, agent);
    await removeAgent(db, agent.id);
  }

  const agents: AgentRow[] = [];
  for (const info of infos) {
    const before = earlier.find(({ id, taskQueue }) => id === info.id && taskQueue === config.name);
    const agent = await transact(db, async (sql) => {
      await publishAgent(sql, config.name, info);
      const ready = config.agents.get(info.id);
      if (ready && !ready.playbook) await deployRelease(sql, config.name, ready);
      const now = await findAgent(sql, info.id);
      if (now && before && digest(now.info.schedule) !== digest(before.info.schedule)) await retimeAgent(sql, now);
      return now;
    });
    if (!agent) continue;
    agents.push(agent);
    const mayHaveSchedule =
      hasPasses(agent.info) || (before && (hasPasses(before.info) || before.version !== before.syncedVersion));
    await (mayHaveSchedule ? syncSchedule(backend, agent) : markSynced(db, agent));
  }
  await offerWaitingEvents(
    backend,
    agents.filter(({ info }) => info.events),
  );
}

/** Events may have come before their agent was deployed, or while it was out of the config. */
async function offerWaitingEvents({ db }: Backend, agents: AgentRow[]): Promise<void> {
  if (agents.length === 0) return;
  for (let after: string | undefined = '0'; after;) {
    const from: string = after;
    after = await transact(db, (sql) => routeUnrouted(sql, agents, from));
  }
  for (const agent of agents) await wakeForEvents(db, agent, await listUsersWaiting(db, agent.id));
}
