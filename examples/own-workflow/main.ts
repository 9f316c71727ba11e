// Runs `checkBeforeRelease` on a Temporal worker of its own. Start Longwatch with `npm start`, and then run:
//   npx tsx examples/own-workflow/main.ts
// Set TEMPORAL_ADDRESS if `npm start` printed another address. An argument gives the config's `name`, if it has one.
import { randomUUID } from 'node:crypto';
import { fileURLToPath } from 'node:url';
import { Client } from '@temporalio/client';
import { DefaultLogger, NativeConnection, Runtime, Worker } from '@temporalio/worker';
import type { checkBeforeRelease } from './workflows.js';

Runtime.install({ logger: new DefaultLogger('WARN') });
const connection = await NativeConnection.connect({ address: process.env.TEMPORAL_ADDRESS });
const taskQueue = 'releases';
const workflowsPath = fileURLToPath(new URL('workflows.ts', import.meta.url));
const worker = await Worker.create({ connection, taskQueue, workflowsPath });

const decision = await worker.runUntil(
  new Client({ connection }).workflow.execute<typeof checkBeforeRelease>('checkBeforeRelease', {
    taskQueue,
    workflowId: `release-${randomUUID()}`,
    args: [process.argv[2]],
  }),
);
console.log(decision);
await connection.close();
