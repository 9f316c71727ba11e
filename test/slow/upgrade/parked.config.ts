// A user's program, written against the first release. Every later one must run it as it is.
import { randomUUID } from 'node:crypto';
import { appendFileSync, existsSync } from 'node:fs';
import * as longwatch from 'longwatch';
import { scriptedModel } from 'longwatch/testing';
import { z } from 'zod';

const { defineAgent, defineConfig, defineTool } = longwatch;
const { BUILD } = process.env;

// The deploy that brings the upgrade also rewords the schemas, and changes one.
const worded = (schema) => schema.describe(`As the ${BUILD} build puts it`);

const paying = (approval: boolean) =>
  defineTool({
    description: 'Pays someone',
    input: worded(z.object({ to: worded(z.string()), nonce: z.string() })),
    approval,
    run(args, { jobId }) {
      appendFileSync('ledger.jsonl', `${JSON.stringify({ build: BUILD, jobId, args })}\n`);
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

/** Looks at a full disk, asks before it rotates the logs, and looks again. */
function diskPlaybook() {
  const input = z.object({ host: BUILD === 'old' ? z.string() : worded(z.string()) });
  const args = (_facts, host) => ({ host });
  const usage = () => ({ used: existsSync('rotations.txt') ? 40 : 97 });
  const rotate = ({ host }) => (appendFileSync('rotations.txt', `${BUILD} ${host}\n`), 'rotated');
  const isFull = { fact: 'used', gt: 90 };
  const hasRoom = { fact: 'used', lte: 90 };
  return longwatch.definePlaybook({
    facts: { used: z.number() },
    hypotheses: { logs: { description: 'Logs fill the disk', prior: 0.5 } },
    actions: {
      usage: {
        tool: defineTool({ description: 'Measures the disk', input, effect: 'read', run: usage }),
        args,
        reveals: ['used'],
        verifies: ['logs'],
        passive: { success: isFull, confirmedNegative: hasRoom },
      },
      rotate: {
        tool: defineTool({ description: 'Rotates the logs', input, run: rotate }),
        args,
        mends: 'logs',
        active: { probe: 'usage', success: hasRoom, confirmedNegative: isFull },
      },
    },
  });
}

export default defineConfig({
  agents: {
    payer: agent(gated),
    asker: agent(() => ({ calls: [{ tool: 'ask_user', args: { questions } }] }), { askUser: true }),
    lead: agent(() => ({ calls: [{ tool: 'delegate', args: { prompt: 'Pay them.' } }] }), {
      tools: { tip: paying(false), delegate: { agent: 'payer' } },
    }),
    thrifty: agent(() => pay('tip', 'second'), { budget: { maxTurns: 1 } }),
    biller: agent(gated, { schedule: { every: '1s' }, events: { sources: ['billing'], wake: false } }),
    reader: defineAgent({
      instructions: 'Repeat the events.',
      model: scriptedModel(({ messages }) => messages[0].text),
      events: { sources: ['shop'], wake: false },
      schedule: { every: '365d' },
    }),
    // The upgrade also deploys new instructions for this one.
    writer: defineAgent({
      instructions: `Written for the ${BUILD} build.`,
      model: scriptedModel(({ turn, instructions }) => (turn === 1 ? { calls: [{ tool: 'publish' }] } : instructions)),
      tools: { publish: defineTool({ description: 'Publishes', input: z.object({}), run: () => 'published' }) },
    }),
    mailer: defineAgent({
      instructions: 'Do as the prompt says.',
      model: scriptedModel(({ turn, messages }) =>
        turn === 1 ? { calls: [{ tool: messages[0].text, args: { to: 'Zoë' } }] } : messages.at(-1).text,
      ),
      tools: {
        mail: defineTool({ description: 'Mails', input: z.object({ to: worded(z.string()) }), run: () => 'mailed' }),
        fax: defineTool({
          description: 'Faxes',
          input: z.object({ to: z.string().max(BUILD === 'old' ? 10 : 20) }),
          run: () => 'faxed',
        }),
      },
    }),
    ...('definePlaybook' in longwatch && { disk: diskPlaybook() }),
  },
});
