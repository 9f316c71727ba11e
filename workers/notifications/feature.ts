import { listUnanswerable, reportUnanswerable } from '../../store/notifications/unanswerable-approvals.js';
import { handleRows, type WorkerFeature } from '../kernel/feature.js';

export const notificationsWorker: WorkerFeature = {
  tasks: [
    handleRows('reporting approvals that nobody can answer', listUnanswerable, ({ db }, row) =>
      reportUnanswerable(db, row),
    ),
  ],
};
