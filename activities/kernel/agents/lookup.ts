import type { ReadyAgent } from '../../../core/kernel/agents/config.js';
import { jobKindOf } from '../../../core/kernel/agents/info.js';
import type { JobError } from '../../../core/kernel/jobs/jobs.js';
import type { JobRow } from '../../../store/kernel/jobs/jobs.js';
import type { Services } from '../base/services.js';

/** Returns undefined if the job's agent is missing, or has changed from a model's agent to a playbook or the reverse. */
export function agentOf({ config }: Services, job: JobRow): ReadyAgent | undefined {
  const agent = config.agents.get(job.agent);
  return agent && jobKindOf(agent.info) === job.kind ? agent : undefined;
}

export function unknownAgentError(job: JobRow): JobError {
  return {
    code: 'unknown_agent',
    message: `the worker's config has no ${job.kind === 'job' ? 'agent' : 'playbook'} ${job.agent}. Put it back, then retry the job.`,
  };
}
