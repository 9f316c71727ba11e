// The workers' config. The model is scripted, and it and the tools write what they see to the ledger.
import { setTimeout as sleep } from 'node:timers/promises';
import { defineConfig, defineTool, type Agent, type ToolContext } from 'longwatch';
import { scriptedModel, type ScriptedMessage } from 'longwatch/testing';
import { z } from 'zod';
import { Ledger, ofType, type Args } from './ledger.js';
import { USERS, type Script, type Step } from './plan.js';
import { Traps } from './traps.js';

const folder = z.string('This config is for `npm run chaos`.').parse(process.env.CHAOS_FOLDER);
const [ledger, traps] = [new Ledger(folder), new Traps(folder)];
const MODEL_RETRIES = 2;

const input = z.object({ op: z.string(), amount: z.number() });
const work = () => sleep(Math.random() * 100);

function acting(effect: 'write' | 'idempotent', gated: boolean) {
  const pass: Traps['pass'] = (moment) => (effect === 'write' ? traps.pass(moment) : undefined);
  return defineTool({
    description: 'Has an effect',
    input,
    effect,
    approval: gated && { editable: ['amount'] },
    async run(args: Args, { idempotencyKey }: ToolContext) {
      ledger.write({ type: 'began', effect, gated, key: idempotencyKey, ...args });
      pass('intent');
      await work();
      ledger.write({ type: 'effect', op: args.op });
      pass('effect');
      await work();
      return 'Done.';
    },
  });
}

const tools = {
  look: defineTool({ description: 'Reads', input, effect: 'read', run: () => 'Seen.' }),
  stamp: acting('idempotent', false),
  file: acting('write', false),
  pay: acting('write', true),
  ship: defineTool({
    ...acting('write', true),
    approval: { editable: ['amount'] },
    reconcile({ op }) {
      const found = ofType(ledger.read(`"${op}"`), 'effect').length > 0;
      ledger.write({ type: 'reconciled', op, found });
      return found ? 'Done.' : undefined;
    },
  }),
};

function witness(messages: ScriptedMessage[]): void {
  const said = messages
    .slice(1)
    .flatMap(({ role, text }) => (role === 'user' ? (text.match(/say-\w+-\d+/g) ?? []) : []));
  for (const message of new Set(said))
    ledger.write({ type: 'heard', message, times: said.filter((each) => each === message).length });

  for (const call of messages.findLast((message) => message.role === 'assistant')?.calls ?? []) {
    const told = messages.findLast((message) => message.role === 'tool' && message.id === call.id);
    if (told?.role !== 'tool' || call.tool === 'look' || call.tool === 'delegate') continue;
    // An unknown outcome is not flagged as an error, lest a model take it for a failure and call again.
    const isUnknown = told.isError || told.text.startsWith('Outcome unknown');
    const result = told.text.startsWith('Not run') ? 'not_run' : isUnknown ? 'unknown' : 'done';
    ledger.write({ type: 'told', op: input.parse(call.args).op, result });
  }
}

const model = scriptedModel(async ({ turn, messages }) => {
  const { name, turns, outageAt } = JSON.parse(messages[0]?.text ?? '') as Script;
  if (turn === outageAt && ofType(ledger.read(`"${name}"`), 'outage').length <= MODEL_RETRIES) {
    ledger.write({ type: 'outage', job: name });
    throw Object.assign(new Error('a scripted outage'), { statusCode: 503 });
  }
  witness(messages);
  await work();
  const calls = turns[turn - 1];
  return calls ? { calls } : 'Done.';
}, 'chaos');

const filing = (name: string, ops: string[]) =>
  JSON.stringify({
    name,
    turns: [ops.map((op): Step => ({ tool: 'file', args: { op, amount: 1 } }))],
  } satisfies Script);

const agent = {
  model,
  modelRetries: { max: MODEL_RETRIES, firstDelay: '100ms' },
  instructions: 'Follow the script.',
  tools,
} satisfies Agent;

export default defineConfig({
  heartbeatTimeout: '3s',
  agents: {
    clerk: { ...agent, tools: { ...tools, delegate: { agent: 'assistant' } } },
    assistant: agent,
    sorter: {
      ...agent,
      events: { batch: 5, wake: '1s' },
      passes: { retryDelay: '1s' },
      prompt: ({ jobId, events }) =>
        filing(
          jobId,
          events.map(({ payload }) => `${String(payload)}.0`),
        ),
    },
    ticker: {
      ...agent,
      schedule: { every: '15s' },
      passes: { retryDelay: '1s' },
      hasWork: ({ user }) => USERS.includes(user.id),
      prompt: ({ jobId, user }) => filing(jobId, [`tick-${user.id}.${jobId}`]),
    },
  },
});
