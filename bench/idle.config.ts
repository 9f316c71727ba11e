// As many agents as AGENTS says, on hourly and daily schedules. None has work, but a job that is started parks.
import { z } from 'zod';
import { defineConfig, defineTool } from '../dist/index.js';
import { scriptedModel } from '../dist/testing/index.js';

const pay = defineTool({ description: 'Pay', input: z.object({}), run: () => 'Paid.' });
const model = scriptedModel([{ calls: [{ tool: 'pay' }] }, 'Done.']);
const inHalfADay = (new Date().getUTCHours() + 12) % 24;

const agents = Array.from({ length: Number(process.env.AGENTS) }, (_, n) => {
  const schedule = n % 2 === 0 ? { every: '1h' as const } : { cron: `${n % 60} ${inHalfADay} * * *` };
  return [`idler${n}`, { model, instructions: 'Pay.', tools: { pay }, schedule, hasWork: () => false }] as const;
});

export default defineConfig({ agents: Object.fromEntries(agents) });
