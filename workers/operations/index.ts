import type { ServerOptions } from '../../client/kernel/base/servers.js';
import type { ReadyConfig } from '../../core/kernel/agents/config.js';
import type { Finding } from './findings.js';
import { examinePostgres } from './postgres.js';
import { examineTemporal } from './temporal.js';

export { examineLeftOut } from './left-out.js';
export { examineModels } from './models.js';
export { examineProject } from './project.js';

/** It only reads: no migration is applied, and no search attribute or Schedule is made. */
export async function examineServers(
  options: ServerOptions,
  taskQueue: string | undefined,
  onDisk?: ReadyConfig,
): Promise<Finding[]> {
  const postgres = examinePostgres(options);
  const published = postgres.then(({ agents }) => agents);
  const temporal = await examineTemporal(options, taskQueue, published, onDisk);
  return [...(await postgres).findings, ...temporal];
}
