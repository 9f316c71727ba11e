import type { ReadyAgent } from '../../core/kernel/agents/config.js';
import type { JobContext } from '../../core/kernel/agents/contexts.js';
import { instructionsFor } from '../../core/releases/instructions.js';
import { skillTools } from '../../core/releases/skill-tool.js';
import { render } from '../../core/releases/templates.js';
import type { JobRow } from '../../store/kernel/jobs/jobs.js';
import type { Feature, Services } from '../kernel/base/services.js';
import { checkedPrompt } from '../kernel/jobs/first-message.js';
import { loadRelease } from './load.js';

/** A job's instructions, templates and skills come from its release, which may differ from the config's. */
export const releasesFeature: Feature = {
  tools: {
    forJob: async (_services, sql, agent, job) => skillTools(await loadRelease(sql, agent, job.releaseId)),
    forNewJob: async (_services, agent) => skillTools(agent.release),
  },
  prompts: {
    jobContext: async (services, agent, job) => ({ render: await rendererFor(services, agent, job) }),
    firstMessage: (services, agent, job) =>
      typeof agent.definition.prompt === 'function'
        ? undefined
        : checkedPrompt(services, agent, job, (context) => context.render('start')),
    async instructions({ db }, agent, job) {
      const system = instructionsFor(agent, await loadRelease(db, agent, job.releaseId));
      return (before) => ({ ...before, system });
    },
    summaryInstructions: async (services, agent, job) => (await rendererFor(services, agent, job))('summary'),
  },
};

async function rendererFor({ db }: Services, agent: ReadyAgent, job: JobRow): Promise<JobContext['render']> {
  const releases = [await loadRelease(db, agent, job.releaseId), agent.release];
  return (template, values) => render(releases, template, values);
}
