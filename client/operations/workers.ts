import { pageSchema, type Page } from '../../core/kernel/base/pages.js';
import { workerConfigSchema, type WorkerConfig } from '../../core/operations/workers.js';
import { listWorkerConfigs } from '../../store/operations/workers.js';
import { requireAdmin } from '../kernel/access/roles.js';
import type { Caller } from '../kernel/base/backend.js';
import { route } from '../kernel/http/route.js';

export interface WorkerClient {
  /** The live workers, grouped by the config that they run, newest config first. */
  listWorkers(): Promise<Page<WorkerConfig>>;
}

export async function listWorkers(caller: Caller): Promise<Page<WorkerConfig>> {
  requireAdmin(caller, 'list workers');
  return { items: await listWorkerConfigs(caller.backend.db), next: null };
}

export const WORKER_ROUTES = [
  route.get('/api/workers', {
    summary: 'List the live workers, grouped by the config that they run, newest config first. Admins only.',
    response: pageSchema(workerConfigSchema),
    handle: (caller) => listWorkers(caller),
  }),
];
