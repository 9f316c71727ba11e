import { reportWarnings } from '../../activities/notifications/warnings.js';
import { skillWarnings } from '../../core/releases/config.js';
import { deployRelease } from '../../store/releases/deploys.js';
import type { WorkerFeature } from '../kernel/feature.js';

export const releasesWorker: WorkerFeature = {
  async publishingAgent(sql, { ready, agent }) {
    if (ready.info.kind === 'agent') await deployRelease(sql, agent.taskQueue, ready);
  },

  async published({ services }, agents) {
    for (const { agent, ready } of agents) await reportWarnings(services, agent.id, 'skills', skillWarnings(ready));
  },
};
