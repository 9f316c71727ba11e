import type { AgentInfo } from '../../core/kernel/agents/info.js';
import { findAgent, listAgents, publishAgent, removeAgent } from '../../store/kernel/agents/agents.js';
import { publishPolicy } from '../../store/kernel/access/policies.js';
import { saveToolSchemas } from '../../store/kernel/agents/tool-schemas.js';
import { transact } from '../../store/kernel/base/transactions.js';
import type { PublishedAgent, WorkerContext, WorkerFeature } from './feature.js';

/** Stores the config's agents and policy in Postgres, so that the API needs none of the user's code. */
export async function publish(worker: WorkerContext, infos: AgentInfo[], features: WorkerFeature[]): Promise<void> {
  const { db, config } = worker.services;
  for (const feature of features) await feature.beforePublish?.(worker);
  await publishPolicy(db, config.name, config.policy);
  const earlier = await listAgents(db);
  // The schemas that are about to be replaced are saved too, because the build that published them may not have.
  const schemas = [...earlier.map(({ info }) => info), ...infos].flatMap(({ tools }) => tools);
  await saveToolSchemas(db, schemas);

  for (const agent of earlier) {
    const isOurs = agent.taskQueue === config.name;
    if (isOurs === config.agents.has(agent.id)) continue;
    // The agent left the config, or was another installation's. Delete its row last, so a crash here can be recovered.
    if (isOurs) for (const feature of features) await feature.removingAgent?.(worker, agent);
    await removeAgent(db, agent.id);
  }

  const agents: PublishedAgent[] = [];
  for (const info of infos) {
    const before = earlier.find(({ id, taskQueue }) => id === info.id && taskQueue === config.name);
    await transact(db, async (sql) => {
      await publishAgent(sql, config.name, info);
      const [ready, agent] = [config.agents.get(info.id), await findAgent(sql, info.id)];
      if (!ready || !agent) return;
      for (const feature of features) await feature.publishingAgent?.(sql, { ready, agent, before });
      agents.push({ ready, agent, before });
    });
  }
  for (const feature of features) await feature.published?.(worker, agents);
}
