import { publishSettings } from '../../store/notifications/settings.js';
import { listUnanswerable, reportUnanswerable } from '../../store/notifications/unanswerable-approvals.js';
import { handleRows, type WorkerFeature } from '../kernel/feature.js';

export const notificationsWorker: WorkerFeature = {
  publishingConfig: (sql, { name, notifications }) => publishSettings(sql, name, notifications.published),

  tasks: [
    handleRows('reporting approvals that nobody can answer', listUnanswerable, ({ db }, row) =>
      reportUnanswerable(db, row),
    ),
  ],
};
