import { z } from 'zod';
import { prepareTool, type ReadyTool } from '../core/config-tools.js';
import type { ReadyAgent } from '../core/config.js';
import { defineTool } from '../core/definitions.js';
import { READ_EVENT } from '../core/events.js';
import { foreignId } from '../core/ids.js';
import { listClaimedEvents } from '../store/events.js';
import type { Basics } from './basics.js';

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
