// A user's program, written against the first release. Every later one must run it as it is.
import { randomUUID } from 'node:crypto';
import { appendFileSync } from 'node:fs';
import { defineAgent, defineConfig, defineTool } from 'longwatch';
import { scriptedModel } from 'longwatch/testing';
import { z } from 'zod';

const paying = (approval: boolean) =>
  defineTool({
    description: 'Pays someone',
    input: z.object({ to: z.string(), nonce: z.string() }),
    approval,
    run(args, { jobId }) {
      appendFileSync('ledger.jsonl', `${JSON.stringify({ build: process.env.BUILD, jobId, args })}\n`);
      return `paid ${args.to}`;
    },
  });

// No two replies are alike, so a call that was asked of the model again cannot pass for the stored one.
const pay = (tool: string, to: string) => ({ calls: [{ tool, args: { to, nonce: `${randomUUID()} é\0😀` } }] });

/** An agent that makes an ungated payment, then takes one more step, and answers with that step's result. */
const agent = (step: () => { calls: { tool: string; args: unknown }[] }, more = {}) =>
  defineAgent({
    instructions: 'Pay.',
    model: scriptedModel(({ turn, messages }) =>
      turn === 1 ? pay('tip', 'first') : turn === 2 ? step() : (messages.at(-1)?.text ?? ''),
    ),
    tools: { tip: paying(false), pay: paying(true) },
    ...more,
  });

const gated = () => pay('pay', 'second');
const questions = [{ id: 'colour', text: 'Which colour?', choices: ['Red', 'Blue'] }];

export default defineConfig({
  agents: {
    payer: agent(gated),
    asker: agent(() => ({ calls: [{ tool: 'ask_user', args: { questions } }] }), { askUser: true }),
    lead: agent(() => ({ calls: [{ tool: 'delegate', args: { prompt: 'Pay them.' } }] }), {
      tools: { tip: paying(false), delegate: { agent: 'payer' } },
    }),
    thrifty: agent(() => pay('tip', 'second'), { budget: { maxTurns: 1 } }),
    biller: agent(gated, { schedule: { every: '1s' }, events: { sources: ['billing'], wake: false } }),
  },
});
