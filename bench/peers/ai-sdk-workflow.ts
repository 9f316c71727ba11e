import { temporalProvider } from '@temporalio/ai-sdk/workflow';
import { proxyActivities } from '@temporalio/workflow';
import { generateText, stepCountIs, tool } from 'ai';
import { z } from 'zod';
import { DESCRIPTIONS, INSTRUCTIONS } from './script.js';

type ToolName = keyof typeof DESCRIPTIONS;

const activities = proxyActivities<Record<ToolName, (page: number) => Promise<string>>>({ startToCloseTimeout: '1m' });

const toolNamed = (name: ToolName) =>
  tool({
    description: DESCRIPTIONS[name],
    inputSchema: z.object({ page: z.number() }),
    execute: ({ page }) => activities[name](page),
  });

export async function work(turns: number, hasWrites: boolean): Promise<string> {
  const { text } = await generateText({
    model: temporalProvider.languageModel('scripted'),
    instructions: INSTRUCTIONS,
    prompt: String(turns),
    tools: { read: toolNamed('read'), ...(hasWrites && { write: toolNamed('write') }) },
    stopWhen: stepCountIs(turns + 1),
  });
  return text;
}
