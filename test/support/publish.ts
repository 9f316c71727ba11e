import { WORKER_FEATURES } from '../../workers/features.js';
import { publish } from '../../workers/kernel/publish.js';
import { logger } from './servers.js';

/** Publishes agents as a starting worker does, and starts no worker. */
export function publishAgents(backend, config, infos) {
  return publish({ backend, services: { db: backend.db, config, log: logger } }, infos, WORKER_FEATURES);
}
