import { temporalProvider } from '@temporalio/ai-sdk/workflow';
import { proxyActivities } from '@temporalio/workflow';
import { generateText, stepCountIs, tool } from 'ai';
import { z } from 'zod';
import { DESCRIPTION, INSTRUCTIONS } from './script.js';

const { read } = proxyActivities<{ read: (page: number) => Promise<string> }>({ startToCloseTimeout: '1m' });

export async function work(turns: number): Promise<string> {
  const { text } = await generateText({
    model: temporalProvider.languageModel('scripted'),
    instructions: INSTRUCTIONS,
    prompt: String(turns),
    tools: {
      read: tool({
        description: DESCRIPTION,
        inputSchema: z.object({ page: z.number() }),
        execute: ({ page }) => read(page),
      }),
    },
    stopWhen: stepCountIs(turns + 1),
  });
  return text;
}
