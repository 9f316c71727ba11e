import type { Logger } from 'pino';
import type { ReadyConfig } from '../../../core/kernel/agents/config.js';
import type { Env } from '../../../core/kernel/turns/models.js';
import type { Changes } from '../../../store/kernel/base/changes.js';
import type { Database } from '../../../store/kernel/base/database.js';

/** What a worker has before it opens its MCP servers and environments, which are built on this. */
export interface BaseServices {
  db: Database;
  changes: Changes;
  config: ReadyConfig;
  env: Env;
  log: Logger;
  /**
   * Aborts when a stopping worker's grace is over. An activity's own cancellation cannot stand in for it: that also
   * fires when the workflow is terminated, and a write must then go on, so that its result is stored.
   */
  shutdown: AbortSignal;
}
