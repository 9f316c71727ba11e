import { z } from 'zod';
import { prepareTool, type ReadyTool } from '../../core/kernel/agents/config-tools.js';
import type { ReadyAgent } from '../../core/kernel/agents/config.js';
import { defineTool } from '../../core/kernel/agents/definitions.js';
import { READ_EVENT } from '../../core/events/events.js';
import { foreignId } from '../../core/kernel/base/ids.js';
import { listClaimedEvents } from '../../store/events/events.js';
import type { Basics } from '../kernel/base/basics.js';

export function eventTools({ db }: Basics, { info }: ReadyAgent): ReadyTool[] {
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
