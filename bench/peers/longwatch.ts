import { Client, Connection } from '@temporalio/client';
import { z } from 'zod';
import { createClient, defineTool, startWorker } from '../../dist/index.js';
import { scriptedModel } from '../../dist/testing/index.js';
import { createLogger, installRuntime } from '../../dist/workers/kernel/logging.js';
import { compete, counted, servers } from './contender.js';
import { ANSWER, DESCRIPTION, INSTRUCTIONS, nextPage, readPage } from './script.js';

const local = process.argv[3] === 'local';
const name = local ? 'local' : 'remote';

const read = defineTool({
  description: DESCRIPTION,
  input: z.object({ page: z.number() }),
  effect: 'read',
  local,
  run: counted(({ page }) => readPage(page)),
});

const model = scriptedModel(({ messages }) => {
  const page = nextPage(messages[0]?.text ?? '', messages.at(-1)?.text);
  return {
    ...(page ? { calls: [{ tool: 'read', args: { page } }] } : { text: ANSWER }),
    usage: { input: 1, output: 1 },
  };
});

const logger = createLogger({ LONGWATCH_LOG_LEVEL: 'warn' });
installRuntime(logger);
const agents = { reader: { model, instructions: INSTRUCTIONS, tools: { read }, budget: { maxTurns: 1000 } } };
await startWorker({ name, agents }, { ...servers, env: {}, logger });
const client = createClient({ ...servers, env: {} });
const temporal = new Client({ connection: await Connection.connect({ address: servers.temporalAddress }) });

compete(async (turns) => {
  const { id } = await client.startJob({ agent: 'reader', prompt: String(turns) });
  await temporal.workflow.getHandle(id).result();
  return { answer: (await client.getJob(id)).output, workflowId: id };
}, ANSWER);
