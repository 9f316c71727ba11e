import { Client, Connection } from '@temporalio/client';
import { z } from 'zod';
import { createClient, defineTool, startWorker } from '../../dist/index.js';
import { scriptedModel } from '../../dist/testing/index.js';
import { createLogger, installRuntime } from '../../dist/workers/kernel/logging.js';
import { compete, counted, hasWrites, servers, toolFor } from './contender.js';
import { ANSWER, DESCRIPTIONS, INSTRUCTIONS, nextPage, readPage } from './script.js';

const turnsPerActivity = process.argv[3] ? Number(process.argv[3]) : undefined;
// The name is also the task queue, which the two settings must not share.
const name = `turns-${turnsPerActivity ?? 'default'}`;

const input = z.object({ page: z.number() });
const run = counted(({ page }: { page: number }) => readPage(page));
const read = defineTool({ description: DESCRIPTIONS.read, input, effect: 'read', run });
const write = defineTool({ description: DESCRIPTIONS.write, input, effect: 'write', approval: false, run });
const tools = { read, ...(hasWrites && { write }) };

const model = scriptedModel(({ messages }) => {
  const page = nextPage(messages[0]?.text ?? '', messages.at(-1)?.text);
  return {
    ...(page ? { calls: [{ tool: toolFor(page), args: { page } }] } : { text: ANSWER }),
    usage: { input: 1, output: 1 },
  };
});

const logger = createLogger({ LONGWATCH_LOG_LEVEL: 'warn' });
installRuntime(logger);
const agents = { reader: { model, instructions: INSTRUCTIONS, tools, turnsPerActivity, budget: { maxTurns: 1000 } } };
await startWorker({ name, agents }, { ...servers, env: {}, logger });
const client = createClient({ ...servers, env: {} });
const temporal = new Client({ connection: await Connection.connect({ address: servers.temporalAddress }) });

compete(async (turns) => {
  const { id } = await client.startJob({ agent: 'reader', prompt: String(turns) });
  await temporal.workflow.getHandle(id).result();
  return { answer: (await client.getJob(id)).output, workflowId: id };
}, ANSWER);
