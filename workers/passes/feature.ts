import { deleteSchedule, readSchedule, syncSchedule, withPauseFromTemporal } from '../../client/passes/schedules.js';
import { digest } from '../../core/kernel/base/ids.js';
import { hasPasses } from '../../core/passes/settings.js';
import { listRetiredAgents } from '../../store/kernel/agents/agents.js';
import { markSynced } from '../../store/passes/agents.js';
import { rescheduleAgent } from '../../store/passes/states.js';
import type { WorkerFeature } from '../kernel/feature.js';
import { checkSchedules } from './schedule-checks.js';
import { wakeAgents } from './waker.js';

/** Keeps each agent's Temporal Schedule, and its users' due times, in step with the config. */
export const passesWorker: WorkerFeature = {
  services: (backend) => ({ readSchedule: (agent, runId) => readSchedule(backend, agent, runId) }),

  /** Stores a pause that was made in Temporal, before the Schedule is deleted. */
  async retiringAgent({ backend }, agent) {
    await withPauseFromTemporal(backend, agent);
  },

  async publishingAgent(sql, { agent, before }) {
    if (before && digest(agent.info.schedule) !== digest(before.info.schedule)) await rescheduleAgent(sql, agent);
  },

  async published({ backend, services }, agents) {
    for (const agent of await listRetiredAgents(backend.db)) {
      if (agent.taskQueue !== services.config.name || agent.version === agent.syncedVersion) continue;
      await deleteSchedule(backend, agent);
      await markSynced(backend.db, agent);
    }
    for (const { agent, before } of agents) {
      const mayHaveSchedule =
        hasPasses(agent.info) || (before && (hasPasses(before.info) || before.version !== before.syncedVersion));
      await (mayHaveSchedule ? syncSchedule(backend, agent) : markSynced(backend.db, agent));
    }
  },

  tasks: [wakeAgents, checkSchedules],
};
