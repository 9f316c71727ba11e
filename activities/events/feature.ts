import { z } from 'zod';
import { prepareTool, type ReadyTool } from '../../core/kernel/agents/config-tools.js';
import type { ReadyAgent } from '../../core/kernel/agents/config.js';
import type { JobContext } from '../../core/kernel/agents/contexts.js';
import { defineTool } from '../../core/kernel/agents/definitions.js';
import { READ_EVENT } from '../../core/events/events.js';
import { foreignId } from '../../core/kernel/base/ids.js';
import { listClaimedEvents } from '../../store/events/events.js';
import type { BaseServices, Feature } from '../kernel/base/services.js';
import { checkedPrompt } from '../kernel/jobs/first-message.js';

export const eventsFeature: Feature = {
  tools: { forAgent: eventTools },
  conclusionCheck({ events }) {
    const ids = new Set(events.map(({ id }) => id));
    return ({ decisions }) => {
      const stray = decisions?.find(({ event }) => !ids.has(event));
      if (stray) throw new Error(`${stray.event} is not the id of an event that this job has`);
    };
  },
  prompts: {
    jobContext: async ({ db }, _agent, job) => ({
      events: job.eventCount > 0 ? await listClaimedEvents(db, job.id) : [],
    }),
    firstMessage: (services, agent, job) =>
      agent.definition.prompt === undefined && job.eventCount > 0
        ? checkedPrompt(services, agent, job, describeEvents)
        : undefined,
  },
};

function describeEvents(context: JobContext): string {
  const lines = context.events.map(
    ({ id, source, type, receivedAt, excerpt }) => `${JSON.stringify({ id, source, type, receivedAt })} ${excerpt}`,
  );
  return lines.length > 0 ? context.render('events', { events: lines.join('\n') }) : context.render('start');
}

function eventTools({ db }: BaseServices, { info }: ReadyAgent): ReadyTool[] {
  if (!info.events) return [];
  const tool = defineTool({
    description: 'Read the whole payload of one of your events, when its excerpt is not enough.',
    input: z.object({ id: z.string() }),
    effect: 'read',
    async run({ id }, { jobId }) {
      const [event] = foreignId.safeParse(id).success ? await listClaimedEvents(db, jobId, id) : [];
      if (!event) throw new Error('this job has no event with that id');
      return JSON.stringify(event.payload);
    },
  });
  return [prepareTool(READ_EVENT, tool, READ_EVENT)];
}
