import { clearingResolved } from '../../activities/notifications/clear.js';
import { clearOutdatedErrors } from '../../store/notifications/channels.js';
import { markResolved } from '../../store/notifications/conditions.js';
import { publishSettings } from '../../store/notifications/settings.js';
import { listUnanswerable, reportUnanswerable } from '../../store/notifications/unanswerable-approvals.js';
import { handleRows, type WorkerFeature } from '../kernel/feature.js';

export const notificationsWorker: WorkerFeature = {
  publishingConfig: (sql, { name, notifications }) => publishSettings(sql, name, notifications.published),

  tasks: [
    handleRows('reporting approvals that nobody can answer', listUnanswerable, ({ db }, row) =>
      reportUnanswerable(db, row),
    ),
    ({ services: { config, rounds } }, stop) =>
      rounds.run(
        {
          what: 'resolving notifications',
          query: (sql) => clearOutdatedErrors(sql).then(() => markResolved(sql, config.name)),
        },
        stop,
      ),
    ({ services }, stop) => services.rounds.run(clearingResolved(services, stop), stop),
  ],
};
