import type { ReadyAgent } from '../../../core/kernel/agents/config.js';
import { jobKindOf } from '../../../core/kernel/agents/info.js';
import { findAgentOutline, type ConfigOutline } from '../../../core/kernel/agents/live-configs.js';
import type { JobError } from '../../../core/kernel/jobs/jobs.js';
import type { JobRow } from '../../../store/kernel/jobs/jobs.js';
import type { Services } from '../base/services.js';

/** Returns undefined if the job's agent is missing, or has changed from a model's agent to a playbook or the reverse. */
export function agentOf({ config }: Services, job: JobRow): ReadyAgent | undefined {
  const agent = config.agents.get(job.agent);
  return agent && jobKindOf(agent.info) === job.kind ? agent : undefined;
}

/** The job itself or an ancestor, if this worker's config lacks its agent. None of the job's calls can run here then. */
export function findJobWithoutAgent(services: Services, job: JobRow): JobRow | undefined {
  return [...job.ancestors, job].find((each) => !agentOf(services, each));
}

/** Whether a config has the agents of the job and of all its ancestors. */
export function hasAgentsOf(config: ConfigOutline, job: JobRow): boolean {
  return [...job.ancestors, job].every(({ agent, kind }) => {
    const outline = findAgentOutline(config, agent);
    return outline !== undefined && jobKindOf(outline) === kind;
  });
}

export function noWorkerHas(job: JobRow): string {
  return `no live worker has the ${job.kind === 'job' ? 'agent' : 'playbook'} ${job.agent}`;
}

export function unknownAgentError(job: JobRow): JobError {
  return { code: 'unknown_agent', message: `${noWorkerHas(job)}. Deploy a config that has it, then retry the job.` };
}
