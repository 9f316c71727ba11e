// Needs OPENAI_API_KEY. From the clone: `npx longwatch dev --config examples/openai-agents/longwatch.config.ts`.
import { Agent, tool } from '@openai/agents';
import { defineAgent, defineConfig } from 'longwatch';
import { z } from 'zod';
import { openAiHarness } from './harness.js';

// The agent that you have already.
const support = new Agent({
  name: 'Support',
  instructions: 'Refund duplicate charges.',
  tools: [
    tool({
      name: 'refund',
      description: 'Refund a charge.',
      parameters: z.object({ charge: z.string() }),
      execute: ({ charge }) => `This example moves no money, so ${charge} was not really refunded.`,
    }),
  ],
});

export default defineConfig({ agents: { support: defineAgent({ harness: openAiHarness(support) }) } });
