import { fileURLToPath } from 'node:url';
import type { LanguageModelV4 } from '@ai-sdk/provider';
import { AiSdkPlugin } from '@temporalio/ai-sdk';
import * as sdk from '@temporalio/worker';
import { customProvider } from 'ai';
import { counted, toolFor } from './contender.js';
import { ANSWER, nextPage, readPage } from './script.js';
import { competeOnTemporal } from './temporal.js';

const scripted: LanguageModelV4 = {
  specificationVersion: 'v4',
  provider: 'scripted',
  modelId: 'scripted',
  supportedUrls: {},
  doStream: () => Promise.reject(new Error('the benchmark does not stream')),
  async doGenerate({ prompt }) {
    const [asked] = prompt.find((message) => message.role === 'user')?.content ?? [];
    const [last] = prompt.findLast((message) => message.role === 'tool')?.content ?? [];
    const result = last?.type === 'tool-result' && last.output.type === 'text' ? last.output.value : undefined;
    const page = nextPage(asked?.type === 'text' ? asked.text : '', result);
    return {
      content: [
        page
          ? { type: 'tool-call', toolCallId: `call_${page}`, toolName: toolFor(page), input: JSON.stringify({ page }) }
          : { type: 'text', text: ANSWER },
      ],
      finishReason: { unified: page ? 'tool-calls' : 'stop', raw: undefined },
      usage: {
        inputTokens: { total: 1, noCache: undefined, cacheRead: undefined, cacheWrite: undefined },
        outputTokens: { total: 1, text: undefined, reasoning: undefined },
      },
      warnings: [],
    };
  },
};

const run = counted(async (page: number) => readPage(page));

await competeOnTemporal(sdk, {
  taskQueue: 'ai-sdk',
  workflowsPath: fileURLToPath(new URL('ai-sdk-workflow.ts', import.meta.url)),
  plugins: [new AiSdkPlugin({ modelProvider: customProvider({ languageModels: { scripted } }) })],
  activities: { read: run, write: run },
});
