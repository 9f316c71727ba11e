import { listDueDeferrals, reopenDeferredCase } from '../../store/maintenance/cases/decisions.js';
import { deployMaintenance } from '../../store/maintenance/deploys.js';
import { handleRows, type WorkerFeature } from '../kernel/feature.js';

export const maintenanceWorker: WorkerFeature = {
  async publishingAgent(sql, { ready, agent }) {
    if (ready.info.kind === 'agent') await deployMaintenance(sql, agent.taskQueue, ready);
  },

  tasks: [handleRows('reopening deferred cases', listDueDeferrals, ({ db }, due) => reopenDeferredCase(db, due))],
};
