// The prompt names a tool to call. `pay` books its effect in a file, and returns once the test has made another.
import { appendFileSync, existsSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { defineConfig, defineTool } from 'longwatch';
import { scriptedModel } from 'longwatch/testing';
import { z } from 'zod';

const tool = (more) => defineTool({ description: 'A tool', input: z.object({ note: z.string() }), ...more });
const usage = { input: 100, output: 10 };

export default defineConfig({
  name: process.env.INSTALLATION,
  prices: { 'scripted/script': { input: 10_000, output: 0 } },
  agents: {
    desk: {
      instructions: 'PRIVATE instructions',
      model: scriptedModel(({ turn, messages }) =>
        turn === 1
          ? { calls: [{ tool: messages[0].text.split(' ')[0], args: { note: 'PRIVATE argument' } }], usage }
          : { text: 'PRIVATE answer', usage },
      ),
      tools: {
        gated: tool({ run: () => 'PRIVATE result' }),
        broken: tool({ effect: 'read', run: () => Promise.reject(new Error('PRIVATE error')) }),
        pay: tool({
          approval: false,
          async run() {
            appendFileSync('ledger', 'paid\n');
            while (!existsSync('release')) await sleep(20);
            return 'paid';
          },
        }),
      },
    },
  },
});
