import { setTimeout as sleep } from 'node:timers/promises';
import { z } from 'zod';
import { defineConfig, defineTool, type Agent } from '../../dist/index.js';
import { scriptedModel } from '../../dist/testing/index.js';

const tool = { description: 'Does nothing', input: z.object({ turn: z.number() }), run: () => 'Done.' };

/** The prompt has a word for each turn: the tool to call, or how many seconds the model takes to answer. */
const model = scriptedModel(async ({ turn, messages }) => {
  const word = messages[0]?.text.split(' ')[turn - 1] ?? '0';
  return /^\d+$/.test(word) ? sleep(Number(word) * 1000, 'Done.') : { calls: [{ tool: word, args: { turn } }] };
});

const agent: Agent = {
  model,
  instructions: 'Follow the prompt.',
  budget: { maxTurns: 200 },
  tools: {
    read: defineTool({ ...tool, effect: 'read' }),
    write: defineTool({ ...tool, effect: 'write', approval: false }),
    ask: defineTool({ ...tool, effect: 'write' }),
  },
};

export default defineConfig({
  name: 'actions',
  agents: {
    clerk: agent,
    clerk25: { ...agent, turnsPerActivity: 25 },
    hourly: { ...agent, schedule: { every: '1h' }, hasWork: () => false },
    daily: { ...agent, schedule: { cron: '0 7 * * *' }, hasWork: () => false },
    busy: { ...agent, schedule: { every: '24h' }, hasWork: ({ user }) => user.id === 'admin', prompt: () => '0' },
  },
});
