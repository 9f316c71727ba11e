import type { Duration } from '../../core/kernel/base/durations.js';
import { LongwatchError } from '../../core/kernel/base/errors.js';
import { migrateCompatibly } from '../../store/kernel/base/migrate.js';
import { listTaskQueues } from '../../store/data/restores.js';
import { prune, type Pruned, type PruneOptions } from '../../store/data/retention.js';
import type { ServerOptions } from '../kernel/base/servers.js';
import { withDatabase } from '../kernel/base/database.js';

export function pruneDatabase(options: ServerOptions, age: Duration, pruning: PruneOptions): Promise<Pruned> {
  return withDatabase(options, async (db) => {
    await migrateCompatibly(db);
    const names = await listTaskQueues(db);
    if (pruning.taskQueue !== undefined && !names.includes(pruning.taskQueue))
      throw new LongwatchError('not_found', `no installation has that name. Choose from: ${names.join(', ')}.`);
    return prune(db, { jobs: age, events: age, notifications: age, retiredAgents: age }, pruning);
  });
}
