import { erase } from '../../client/data/delete-user.js';
import { listUsersBeingDeleted } from '../../store/data/erasure.js';
import { prune } from '../../store/data/retention.js';
import { repeat, type BackgroundTask, type WorkerFeature } from '../kernel/feature.js';

const ERASE_EVERY_MS = 5000;
const PRUNE_EVERY_MS = 3_600_000;

const finishDeletingUsers: BackgroundTask = ({ backend, services: { log, rounds } }, stop) =>
  rounds.run(
    {
      what: 'deleting a user',
      everyMs: ERASE_EVERY_MS,
      query: listUsersBeingDeleted,
      async handle(ids, note) {
        for (const id of ids) {
          if (stop.aborted) return;
          const { outcome, detail } = (await erase(backend, id, stop).catch(note)) ?? {};
          if (outcome === 'deleted') log[detail ? 'warn' : 'info']({ user: id, detail }, 'a user was deleted');
        }
      },
    },
    stop,
  );

const applyRetention: BackgroundTask = async ({ services: { db, config, log } }, stop) => {
  const { name, retention } = config;
  if (!retention) return;
  await repeat({ everyMs: PRUNE_EVERY_MS, what: 'pruning', log, stop }, async () => {
    const pruned = await prune(db, retention, { taskQueue: name, signal: stop });
    if (Object.values(pruned).some(Boolean)) log.info({ pruned }, 'old data was deleted');
  });
};

export const dataWorker: WorkerFeature = {
  tasks: [finishDeletingUsers, applyRetention],
};
