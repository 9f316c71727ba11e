// As many scheduled agents as AGENTS says, each with its own time of day and its own tool. DEPLOY changes them all.
import { z } from 'zod';
import { defineAgent, defineConfig, defineTool } from '../dist/index.js';
import { scriptedModel } from '../dist/testing/index.js';

const { AGENTS = '1', DEPLOY = '1' } = process.env;

function digestAgent(n: number) {
  const read = defineTool({
    description: `Read a page of feed ${n}, version ${DEPLOY}`,
    input: z.object({ page: z.number().describe(`A page of feed ${n}`) }),
    effect: 'read',
    run: ({ page }) => `Page ${page}.`,
  });
  return defineAgent({
    model: scriptedModel([]),
    instructions: `Summarise feed ${n}. This is version ${DEPLOY}.`,
    tools: { read },
    schedule: { cron: `${n % 60} ${n % 24} * * *` },
    hasWork: () => false,
  });
}

export default defineConfig({
  agents: Object.fromEntries(Array.from({ length: Number(AGENTS) }, (_, n) => [`digest${n}`, digestAgent(n)])),
});
