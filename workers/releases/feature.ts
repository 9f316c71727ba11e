import { reportWarnings } from '../../activities/notifications/warnings.js';
import { skillWarnings } from '../../core/releases/config.js';
import { listWarnedAgents } from '../../store/notifications/warnings.js';
import { deployRelease } from '../../store/releases/deploys.js';
import type { WorkerFeature } from '../kernel/feature.js';

export const releasesWorker: WorkerFeature = {
  async publishingAgent(sql, { ready, agent }) {
    if (ready.info.kind === 'agent') await deployRelease(sql, agent.taskQueue, ready);
  },

  async published({ services }, agents) {
    const warned = await listWarnedAgents(services.db, services.config.name);
    for (const { agent, ready } of agents) {
      const warnings = skillWarnings(ready);
      if (warnings.length > 0 || warned.includes(agent.id))
        await reportWarnings(services, agent.id, 'skills', warnings);
    }
  },
};
