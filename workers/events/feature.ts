import { routeUnrouted, wakeForEvents } from '../../store/events/events.js';
import { listUsersWaiting } from '../../store/events/states.js';
import { transact } from '../../store/kernel/base/transactions.js';
import type { WorkerFeature } from '../kernel/feature.js';

export const eventsWorker: WorkerFeature = {
  /** Events may have arrived before their agent was deployed, or while it was out of the config. */
  async published({ backend: { db } }, all) {
    const agents = all.flatMap(({ agent }) => (agent.info.events ? agent : []));
    if (agents.length === 0) return;
    for (let after: string | undefined = '0'; after;) {
      const from: string = after;
      after = await transact(db, (sql) => routeUnrouted(sql, agents, from));
    }
    for (const agent of agents) await wakeForEvents(db, agent, await listUsersWaiting(db, agent.id));
  },
};
