import { jobKindOf } from '../../../core/kernel/agents/info.js';
import type { ReadyAgent } from '../../../core/kernel/agents/config.js';
import type { JobError } from '../../../core/kernel/jobs/jobs.js';
import type { SignalPosition } from '../../../core/kernel/jobs/protocol.js';
import type { ConcurrencyLimiter } from '../../../core/kernel/jobs/concurrency-limiter.js';
import type { AgentRow } from '../../../store/kernel/agents/agents.js';
import type { JobRow } from '../../../store/kernel/jobs/jobs.js';
import type { Basics } from './basics.js';
import type { Environments } from '../../workspace/index.js';
import type { McpTools } from '../../mcp/index.js';
import type { Outbox } from '../../notifications/index.js';

/** What a worker hands to every activity. */
export interface Services extends Basics {
  searchable: boolean;
  limiter: ConcurrencyLimiter;
  /** Aborts when the worker stops taking work, a grace before `shutdown`. */
  draining: AbortSignal;
  mcp: McpTools;
  outbox: Outbox;
  environments: Environments;
  /** Starts the workflow of a job whose row is committed. */
  launch(job: JobRow): Promise<void>;
  /** Asks Temporal, where someone may have resumed the agent's Schedule. */
  isPaused(agent: AgentRow): Promise<boolean>;
  /** Records `failed` for a job whose workflow ended without doing so. */
  closeIfLost(jobId: string): Promise<void>;
  /** When the running workflow received an `intervene` signal, by Temporal's clock. */
  signalTime(workflowId: string, runId: string, position: SignalPosition): Promise<Date>;
}

/** An agent that has become a playbook, or the reverse, is not the one that the job was started for. */
export function agentOf({ config }: Services, job: JobRow): ReadyAgent | undefined {
  const agent = config.agents.get(job.agent);
  return agent && jobKindOf(agent.info) === job.kind ? agent : undefined;
}

export function agentGone(job: JobRow): JobError {
  return {
    code: 'unknown_agent',
    message: `the worker's config has no ${job.kind === 'job' ? 'agent' : 'playbook'} ${job.agent}. Put it back, then retry the job.`,
  };
}
