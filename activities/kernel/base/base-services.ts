import type { Logger } from 'pino';
import type { ReadyConfig } from '../../../core/kernel/agents/config.js';
import type { Env } from '../../../core/kernel/turns/models.js';
import type { Changes } from '../../../store/kernel/base/changes.js';
import type { Database } from '../../../store/kernel/base/database.js';

/** The services that exist before the features are created. Features are built from these. */
export interface BaseServices {
  db: Database;
  changes: Changes;
  config: ReadyConfig;
  env: Env;
  log: Logger;
  /**
   * Aborts when a stopping worker's grace period ends. An activity's own cancellation cannot replace it, because that also
   * fires when the workflow is terminated. A write must then continue, so that its result is stored.
   */
  shutdown: AbortSignal;
}
