import type { Logger } from 'pino';
import type { ReadyAgent, ReadyConfig } from '../core/config.js';
import type { JobError } from '../core/jobs.js';
import type { Env } from '../core/models.js';
import type { Changes } from '../store/changes.js';
import type { Database } from '../store/database.js';
import type { JobRow } from '../store/jobs.js';

/** What a worker hands to every activity. */
export interface Services {
  db: Database;
  changes: Changes;
  config: ReadyConfig;
  env: Env;
  log: Logger;
  searchable: boolean;
  /**
   * Aborts when a stopping worker's grace is over. An activity's own cancellation cannot stand in for it: that also
   * fires when the workflow is terminated, and a write must then go on, so that its result is stored.
   */
  shutdown: AbortSignal;
  /** Starts the workflow of a job whose row is committed. */
  launch(job: JobRow): Promise<void>;
  /** Records `failed` for a job whose workflow ended without doing so. */
  closeIfLost(jobId: string): Promise<void>;
  /** When the running workflow received its nth `intervene` signal, by Temporal's clock. */
  signalTime(workflowId: string, runId: string, nth: number): Promise<Date>;
}

export function agentOf({ config }: Services, job: JobRow): ReadyAgent | undefined {
  return config.agents.get(job.agent);
}

export function agentGone(job: JobRow): JobError {
  return {
    code: 'unknown_agent',
    message: `the worker's config has no agent ${job.agent}. Put it back, then retry the job.`,
  };
}
