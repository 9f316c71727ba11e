import { clearResolved } from '../../activities/notifications/clear.js';
import { clearOutdatedErrors } from '../../store/notifications/channels.js';
import { markResolved } from '../../store/notifications/conditions.js';
import { publishSettings } from '../../store/notifications/settings.js';
import { listUnanswerable, reportUnanswerable } from '../../store/notifications/unanswerable-approvals.js';
import { handleRows, repeat, type WorkerFeature } from '../kernel/feature.js';

export const notificationsWorker: WorkerFeature = {
  publishingConfig: (sql, { name, notifications }) => publishSettings(sql, name, notifications.published),

  tasks: [
    handleRows('reporting approvals that nobody can answer', listUnanswerable, ({ db }, row) =>
      reportUnanswerable(db, row),
    ),
    ({ services: { db, config, log } }, stop) =>
      repeat({ everyMs: 2000, what: 'resolving notifications', log, stop }, async () => {
        await clearOutdatedErrors(db);
        await markResolved(db, config.name);
      }),
    ({ services }, stop) =>
      repeat({ everyMs: 2000, what: 'clearing resolved messages', log: services.log, stop }, () =>
        clearResolved(services, stop),
      ),
  ],
};
