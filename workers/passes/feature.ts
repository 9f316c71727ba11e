import { readSchedule, withPauseFromTemporal } from '../../client/passes/schedules.js';
import type { WorkerFeature } from '../kernel/feature.js';
import { publishingAgent, writeSchedules } from './publish.js';
import { checkSchedules } from './schedule-checks.js';
import { wakeAgents } from './waker.js';

/** Keeps each agent's Temporal Schedule, and its users' due times, in step with the config. */
export const passesWorker: WorkerFeature = {
  services: (backend) => ({ readSchedule: (agent, runId) => readSchedule(backend, agent, runId) }),

  /** Stores a pause that was made in Temporal, before the Schedule is deleted. */
  async retiringAgent({ backend }, agent) {
    await withPauseFromTemporal(backend, agent);
  },

  publishingAgent,
  published: (worker, agents) => writeSchedules(worker, agents, worker.report.fingerprint.loader),

  tasks: [wakeAgents, checkSchedules],
};
